//! How Rust, Python, JavaScript, Go, Java and .NET word a panic or a programming error.
//!
//! Only a runtime's own phrases are here. A tool may well refuse with "index out of range", but not with "list index
//! out of range".

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

const PANICS: &str = r"
    panicked at
    ^panic: runtime error
    ^fatal error: (?:all goroutines|concurrent map|stack overflow)
    panic recovered
    recovered from panic
    http: panic serving
    task [0-9]+ panicked";

const PYTHON: &str = r"
    '\w+' object (?:has no attribute|is not (?:subscriptable|iterable|callable)|does not support item)
    module '[\w.]+' has no attribute
    (?:object|argument) of type '\w+' (?:has no len|is not iterable)
    (?:list|string|tuple|assignment|pop|deque) index out of range
    pop from (?:an )?empty
    \.remove\(x\): x not in
    unsupported operand type
    not supported between instances of
    can only concatenate
    can't multiply sequence
    can't (?:compare|subtract) offset-naive
    unhashable type
    (?:too many|not enough) values to unpack
    cannot unpack non-iterable
    (?:changed size|mutated) during iteration
    maximum recursion depth exceeded
    referenced before assignment
    cannot access local variable
    name '\w+' is not defined
    is not JSON serializable
    \(\) (?:arg is an empty sequence|iterable argument is empty|of empty)
    Cannot choose from an empty sequence
    requires at least one data point
    missing [0-9]+ required (?:positional|keyword)
    got an unexpected keyword argument
    indices must be integers
    , not '?NoneType
    , (?:got '?)?NoneType(?: found)?'?$
    raised StopIteration
    can't be used in 'await' expression
    (?:arg 3 must not|slice step cannot) be zero
    \b(?:Attribute|UnboundLocal|Recursion)Error\b";

const JAVASCRIPT: &str = r"
    Cannot (?:read|set) propert(?:ies of (?:undefined|null)|y '\w+' of)
    Cannot destructure
    Cannot convert undefined or null
    Cannot use 'in' operator
    (?:undefined|null) is not an object
    is not (?:a function|a constructor|iterable)
    Maximum call stack size exceeded
    Reduce of empty array
    Assignment to constant variable
    Cannot access '\w+' before initialization
    Converting circular structure
    Do not know how to serialize a BigInt
    \. Received (?:undefined|null)$
    Invalid (?:array length|count value)
    \bReferenceError\b";

const GO_AND_RUST: &str = r"
    runtime error: (?:index|slice|invalid memory|integer|makeslice|hash of)
    nil pointer dereference
    assignment to entry in nil map
    interface conversion: interface
    (?:close of|send on) (?:closed|nil) channel
    called `(?:Option|Result)::unwrap\(\)`
    index out of bounds: the len
    out of range for slice
    attempt to \w+ (?:with overflow|by zero)
    is not a char boundary
    \bPoisonError\b";

const JAVA_AND_DOTNET: &str = r#"
    (?:NullPointer|IndexOutOfBounds|ClassCast|ConcurrentModification|Arithmetic|NegativeArraySize)Exception
    StackOverflow(?:Error|Exception)
    Cannot (?:invoke|read field|load from)
    Index -?[0-9]+ out of bounds for length
    begin -?[0-9]+, end -?[0-9]+, length
    fromIndex\([0-9]+\) > toIndex
    cannot be cast to class
    No value present
    IllegalStateException: Duplicate key
    (?:NullReference|IndexOutOfRange|InvalidCast|ObjectDisposed)Exception
    Object reference not set
    Index was (?:outside the bounds|out of range)
    Sequence contains (?:no elements|no matching element|more than one)
    Collection was modified
    Nullable object must have a value
    Unable to cast object
    Cannot access a disposed object
    An item with the same key has already been added"#;

const DIVISIONS: &str = r"
    (?:division|modulo) by zero
    ZeroDivisionError
    / by zero
    Attempted to divide by zero";

/// Python gives a missing key and nothing else, which its SDK puts after a prefix.
const MISSING_KEYS: &str = r"
    \bKeyError\b
    ^(?:Error executing tool \S+ |Error calling tool \S+ |Error: |)(?:'[^'\s]+'|-?[0-9]+)$
    was not present in the dictionary
    KeyNotFoundException";

/// A tool may also raise these on purpose, or for text that it was right not to understand.
const DOUBTFUL: &str = r"
    \b(?:TypeError|IndexError|AssertionError|OverflowError|NoSuchElementException|UnsupportedOperationException):
    \b[a-z]\w* is not defined$
    is not in list$
    invalid literal for int
    could not convert string to float
    date value out of range
    Invalid (?:time value|string length)";

/// What an SDK says in place of a result that does not fit the `outputSchema`.
const UNFIT_OUTPUT: &str = r"
    Output validation error
    Invalid structured content
    validation errors? for \w+Output";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Panic,
    UnfitOutput,
    /// Such as the use of a value that is not there.
    Mistake,
    Division,
    MissingKey,
    Doubtful,
}

/// A runtime's phrase, in a line of some text.
#[derive(Clone, Debug)]
pub struct Defect<'a> {
    pub kind: Kind,
    /// The line. That of a Rust panic runs on into the next, which has the message.
    pub line: &'a str,
    /// Where the phrase is in the line.
    pub at: Range<usize>,
}

/// The most telling one in `text`.
pub fn find(text: &str) -> Option<Defect<'_>> {
    static PHRASES: LazyLock<[(Kind, Regex); 6]> = LazyLock::new(|| {
        [
            (Kind::Panic, any_of(&[PANICS])),
            (Kind::UnfitOutput, any_of(&[UNFIT_OUTPUT])),
            (Kind::Division, any_of(&[DIVISIONS])),
            (Kind::Mistake, any_of(&[PYTHON, JAVASCRIPT, GO_AND_RUST, JAVA_AND_DOTNET])),
            (Kind::MissingKey, any_of(&[MISSING_KEYS])),
            (Kind::Doubtful, any_of(&[DOUBTFUL])),
        ]
    });
    let text = last_exception(text).unwrap_or(text);
    // A bare number or key counts only if it is all that is said.
    let counts = |found: &regex::Match| !is_bare(found.as_str()) || found.len() == text.trim().len();
    let (kind, found) =
        PHRASES.iter().find_map(|(kind, phrases)| Some((*kind, phrases.find(text).filter(counts)?)))?;
    let start = text[..found.start()].rfind('\n').map_or(0, |end| end + 1);
    let end_of_line = |from: usize| text[from..].find('\n').map_or(text.len(), |end| from + end);
    let mut end = end_of_line(found.end());
    if kind == Kind::Panic && end < text.len() && text[..end].trim_end().ends_with(':') {
        end = end_of_line(end + 1);
    }
    Some(Defect { kind, line: &text[start..end], at: found.start() - start..found.end() - start })
}

/// Whether `text` says that code tripped over a value, as opposed to looking at it and turning it down.
pub fn tell_of_a_mistake(text: &str) -> bool {
    find(text).is_some_and(|it| it.kind == Kind::Mistake || it.line[it.at].contains("KeyError"))
}

/// Whether `stderr` says that a thread or a task has ended with a panic or an exception.
pub fn tell_of_a_panic(stderr: &str) -> bool {
    !stderr.is_empty()
        && (uncaught(stderr).is_some() || find(stderr).is_some_and(|it| it.kind == Kind::Panic))
}

/// The line that says that an exception has ended a thread or a task, or the exception itself.
pub fn uncaught(stderr: &str) -> Option<&str> {
    static UNCAUGHT: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[r"
            ^Exception in thread.*
            Task exception was never retrieved
            ^Unhandled exception.*
            UnhandledPromiseRejection.*
            ^panic: .*"])
    });
    UNCAUGHT.find(stderr).map(|found| last_exception(stderr).unwrap_or(found.as_str()))
}

pub fn has_a_stack_trace(text: &str) -> bool {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[r"Traceback \(most recent call", r"^\s+at \S.*[0-9)]$", r"^goroutine [0-9]"])
    });
    FRAME.is_match(text)
}

/// Of a Python traceback only the last exception counts: those before it were handled, and the rest is source code.
fn last_exception(text: &str) -> Option<&str> {
    static EXCEPTION: LazyLock<Regex> =
        LazyLock::new(|| any_of(&[r"^\s*[A-Za-z_][\w.]*(?:Error|Exception)(?:: .*)?$"]));
    let (_, traceback) = text.rsplit_once("Traceback (most recent call last)")?;
    Some(EXCEPTION.find(traceback).map_or("", |found| found.as_str().trim()))
}

fn is_bare(phrase: &str) -> bool {
    phrase.starts_with(['\'', '-']) && !phrase.contains(' ') || phrase.parse::<u64>().is_ok()
}

/// Each line of `lists` is a pattern.
fn any_of(lists: &[&str]) -> Regex {
    let phrases: Vec<_> = lists.iter().flat_map(|list| list.trim().lines()).map(str::trim).collect();
    let ascii = phrases.join("|").replace(r"\b", r"(?-u:\b)").replace(r"\w", "[A-Za-z0-9_]");
    RegexBuilder::new(&ascii).multi_line(true).crlf(true).build().expect("our own patterns are valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(text: &str) -> Option<Kind> {
        find(text).map(|defect| defect.kind)
    }

    #[test]
    fn each_runtime_is_understood() {
        for text in [
            "called `Option::unwrap()` on a `None` value",
            "Error executing tool get: 'NoneType' object has no attribute 'title'",
            "Cannot read properties of undefined (reading 'split')",
            "runtime error: index out of range [3] with length 3",
            r#"Cannot invoke "String.length()" because "name" is null"#,
            "Object reference not set to an instance of an object.",
        ] {
            assert_eq!(kind(text), Some(Kind::Mistake), "{text}");
        }
        assert_eq!(kind("Error executing tool get: 'owner'"), Some(Kind::MissingKey));
        let panic = find("a\nthread 'main' panicked at src/main.rs:4:9:\nno tea\nnote: run with").unwrap();
        assert_eq!(
            (panic.kind, panic.line),
            (Kind::Panic, "thread 'main' panicked at src/main.rs:4:9:\nno tea")
        );
    }

    #[test]
    fn a_refusal_is_no_defect() {
        let handled = "Traceback (most recent call last):\n  File \"a.py\"\nIndexError: list index out of range\n\n\
            During handling of the above exception, another exception occurred:\n\n\
            Traceback (most recent call last):\n    except AttributeError:\nValueError: no such page";
        for text in [
            "Page index out of range",
            "Error executing tool get: 'no such note'",
            "API_KEY is not defined",
            "Cannot divide by zero",
            "Rooms that are taken:\n12\n14",
            handled,
        ] {
            assert_eq!(kind(text), None, "{text}");
        }
    }
}
