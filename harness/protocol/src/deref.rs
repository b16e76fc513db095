//! `deref!(Outer => Inner: field)` lets a type be used as the one that it adds to.

#[macro_export]
macro_rules! deref {
    ($outer:ty => $inner:ty: $field:ident) => {
        impl std::ops::Deref for $outer {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.$field
            }
        }
    };
}
