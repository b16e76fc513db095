const OVERTAKEN: &str = "only the proposal said this; the extension's final text has overtaken it";
const UNPROVOKED: &str = "an internal failure cannot be provoked, nor told from another error";
const FOR_A_READER: &str = "whether a message is informative is for a reader to say";

requirements! {
    page "basic/utilities/tasks";

    /// Task messages match the revision's schema, with string task ids.
    SHAPE = "tasks.shape", Must, Both, Any, only(V2025_11_25), "schema#task";

    /// A party that runs tasks declares the tasks capability for that request type.
    CAPABILITY_DECLARED = "tasks.capability-declared", Must, Both, Any, only(V2025_11_25), "#capabilities";

    /// Requestors add a task field only where the receiver declared support.
    AUGMENT_ONLY_IF_DECLARED = "tasks.augment-only-if-declared", Should, Both, Any, only(V2025_11_25),
        "#capability-negotiation";

    /// Without tasks.requests.tools.call, no tool is called as a task, whatever taskSupport says.
    TOOL_TASK_NEEDS_CAPABILITY = "tasks.tool-task-needs-capability", Must, Client, Any, only(V2025_11_25),
        "#tool-level-negotiation";

    /// A tool whose taskSupport is absent or forbidden is not called as a task.
    TOOL_FORBIDDEN_NOT_AUGMENTED = "tasks.tool-forbidden-not-augmented", Must, Client, Any, only(V2025_11_25),
        "#tool-level-negotiation";

    /// A tool whose taskSupport is required is called as a task.
    TOOL_REQUIRED_AUGMENTED = "tasks.tool-required-augmented", Must, Client, Any, only(V2025_11_25),
        "#tool-level-negotiation";

    /// A task call to a tool that forbids tasks fails with -32601.
    TOOL_FORBIDDEN_CODE = "tasks.tool-forbidden-code", Should, Server, Any, only(V2025_11_25),
        "#tool-level-negotiation";

    /// A plain call to a tool that requires tasks fails with -32601.
    TOOL_REQUIRED_CODE = "tasks.tool-required-code", Must, Server, Any, only(V2025_11_25),
        "#tool-level-negotiation";

    /// A party that runs tasks ignores the task field in the request types for which it has not declared them.
    UNDECLARED_IGNORES_TASK = "tasks.undeclared-ignores-task", Must, Both, Any, only(V2025_11_25),
        "#task-support-and-handling";

    /// An accepted task-augmented request is answered with a CreateTaskResult.
    CREATE_RETURNS_TASK = "tasks.create-returns-task", Must, Both, Any, only(V2025_11_25),
        "#result-retrieval";

    /// The task handle is returned without waiting for the work.
    CREATE_IS_PROMPT = "tasks.create-is-prompt", Should, Both, Any, only(V2025_11_25), "#result-retrieval";

    /// The receiver mints each task id and never issues one twice.
    ID_UNIQUE = "tasks.id-unique", Must, Both, Any, only(V2025_11_25), "#task-id-requirements";

    /// A new task has status working.
    STARTS_WORKING = "tasks.starts-working", Must, Both, Any, only(V2025_11_25), "#task-status-lifecycle";

    /// Status moves only along allowed paths, and a terminal status is final.
    VALID_TRANSITIONS = "tasks.valid-transitions", Must, Both, Any, only(V2025_11_25),
        "#task-status-lifecycle";

    /// A task that needs something from the requestor shows input_required.
    INPUT_REQUIRED_ENTERED = "tasks.input-required-entered", Should, Both, Any, only(V2025_11_25),
        "#input-required-status";

    /// Once all input has arrived the task leaves input_required.
    INPUT_REQUIRED_LEFT = "tasks.input-required-left", Should, Both, Any, only(V2025_11_25),
        "#input-required-status";

    /// On input_required the requestor calls tasks/result.
    INPUT_REQUIRED_FETCHES_RESULT = "tasks.input-required-fetches-result", Should, Both, Any, only(V2025_11_25),
        "#input-required-status";

    /// Every task state has createdAt and lastUpdatedAt in ISO 8601 form.
    TIMESTAMPS = "tasks.timestamps", Must, Both, Any, only(V2025_11_25), "#ttl-and-resource-management";

    /// tasks/get states the effective ttl, or null for unlimited.
    TTL_REPORTED = "tasks.ttl-reported", Must, Both, Any, only(V2025_11_25), "#ttl-and-resource-management";

    /// A task that was not cancelled can be got until its time to live has passed.
    KEPT_UNTIL_TTL = "tasks.kept-until-ttl", Should, Both, Any, since(V2025_11_25),
        "https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md#response"
        until V2025_11_25 "basic/utilities/tasks#ttl-and-resource-management";

    /// Requestors poll no faster than pollInterval suggests.
    POLL_INTERVAL_RESPECTED = "tasks.poll-interval-respected", Should, Both, Any, only(V2025_11_25),
        "#getting-tasks";

    /// Requestors keep polling until the task ends or needs input, unless waiting on tasks/result.
    POLLS_UNTIL_DONE = "tasks.polls-until-done", Should, Both, Any, only(V2025_11_25), "#getting-tasks";

    /// Requestors do not depend on status notifications.
    NO_RELIANCE_ON_NOTIFICATIONS = "tasks.no-reliance-on-notifications", Must, Both, Any, only(V2025_11_25),
        "#task-notifications";

    /// tasks/result on a finished task returns just what the wrapped request would have, result or error.
    RESULT_WHEN_TERMINAL = "tasks.result-when-terminal", Must, Both, Any, only(V2025_11_25),
        "#result-retrieval";

    /// tasks/result on an unfinished task waits for it to end.
    RESULT_BLOCKS = "tasks.result-blocks", Must, Both, Any, only(V2025_11_25), "#result-retrieval";

    /// Requests, responses and notifications belonging to a task carry its id under the related-task _meta
    /// key.
    RELATED_META = "tasks.related-meta", Must, Both, Any, only(V2025_11_25),
        "#associating-task-related-messages";

    /// A tasks/result result carries the related-task _meta key.
    RESULT_HAS_RELATED_META = "tasks.result-has-related-meta", Must, Both, Any, only(V2025_11_25),
        "#related-task-metadata";

    /// The taskId parameter picks the task; related-task metadata on get, result and cancel is ignored.
    PARAM_ID_WINS = "tasks.param-id-wins", Must, Both, Any, only(V2025_11_25),
        "#associating-task-related-messages";

    /// Related-task metadata is left off task management requests, get, list and cancel results, and status
    /// notifications.
    NO_REDUNDANT_META = "tasks.no-redundant-meta", Should, Both, Any, only(V2025_11_25),
        "#associating-task-related-messages";

    /// Long task lists are split into pages (no size is given).
    LIST_PAGINATED = "tasks.list-paginated", Should, Both, Any, only(V2025_11_25), "#task-listing",
        because("no page size is given, so no list is too long");

    /// Every task a requestor can get also appears in its task list, with nextCursor set while more remain.
    LIST_COMPLETE = "tasks.list-complete", Must, Both, Any, only(V2025_11_25), "#task-listing";

    /// Task list cursors are sent back unaltered.
    LIST_CURSOR_OPAQUE = "tasks.list-cursor-opaque", Must, Both, Any, only(V2025_11_25), "#task-listing";

    /// tasks/list with an invalid cursor fails with -32602.
    LIST_BAD_CURSOR_CODE = "tasks.list-bad-cursor-code", Must, Both, Any, only(V2025_11_25),
        "#protocol-errors";

    /// get, result and cancel on an unknown task fail with -32602.
    UNKNOWN_ID_CODE = "tasks.unknown-id-code", Must, Both, Any, only(V2025_11_25), "#protocol-errors";

    /// Cancelling a finished task fails with -32602.
    CANCEL_TERMINAL_CODE = "tasks.cancel-terminal-code", Must, Both, Any, only(V2025_11_25),
        "#task-cancellation";

    /// A valid cancel marks the task cancelled before the reply is sent.
    CANCEL_SETS_STATUS = "tasks.cancel-sets-status", Must, Both, Any, only(V2025_11_25), "#task-cancellation";

    /// A cancelled task stays cancelled even if its work goes on.
    CANCEL_IS_FINAL = "tasks.cancel-is-final", Must, Both, Any, only(V2025_11_25), "#task-cancellation";

    /// Receivers try to halt the work of a cancelled task.
    CANCEL_STOPS_WORK = "tasks.cancel-stops-work", Should, Both, Any, only(V2025_11_25), "#task-cancellation",
        because("only an attempt is asked for, and the work itself cannot be seen");

    /// Requestors do not count on a cancelled task remaining available.
    CANCELLED_NOT_ASSUMED_KEPT = "tasks.cancelled-not-assumed-kept", Should, Both, Any, only(V2025_11_25),
        "#task-cancellation", NOT_ON_THE_WIRE;

    /// Internal failures in task operations use -32603.
    INTERNAL_ERROR_CODE = "tasks.internal-error-code", Must, Both, Any, only(V2025_11_25), "#protocol-errors",
        because(UNPROVOKED);

    /// Task errors explain their cause.
    ERROR_MESSAGES_INFORMATIVE = "tasks.error-messages-informative", Should, Both, Any, only(V2025_11_25),
        "#protocol-errors", because(FOR_A_READER);

    /// A failed task explains itself in statusMessage.
    FAILED_HAS_MESSAGE = "tasks.failed-has-message", Should, Both, Any, only(V2025_11_25),
        "#task-execution-errors";

    /// A task whose request ends in an error or an isError result has status failed.
    TOOL_ERROR_IS_FAILED = "tasks.tool-error-is-failed", Should, Server, Any, only(V2025_11_25),
        "#task-execution-errors";

    /// Clients take task messages from any SSE stream, the GET stream included.
    CLIENT_ACCEPTS_ANY_STREAM = "tasks.client-accepts-any-stream", Should, Client, Http, only(V2025_11_25),
        "#input-required-status";

    /// Where possible, tasks/get is answered without an SSE stream.
    GET_AVOIDS_SSE = "tasks.get-avoids-sse", Should, Server, Http, only(V2025_11_25),
        "#input-required-status";

    /// Where authorization exists, a task is reachable only from the context that made it.
    BOUND_TO_AUTH = "tasks.bound-to-auth", Must, Both, Any, only(V2025_11_25),
        "#task-isolation-and-access-control";

    /// tasks/list shows only the caller's own tasks where authorization exists.
    LIST_SCOPED_TO_AUTH = "tasks.list-scoped-to-auth", Must, Both, Any, only(V2025_11_25),
        "#task-isolation-and-access-control";

    /// Without context binding, task ids are cryptographically random.
    ID_UNGUESSABLE = "tasks.id-unguessable", Must, Both, Any, only(V2025_11_25),
        "#task-isolation-and-access-control";

    /// A receiver that cannot tell requestors apart does not declare tasks.list.
    NO_LIST_WITHOUT_IDENTITY = "tasks.no-list-without-identity", Should, Both, Any, only(V2025_11_25),
        "#task-isolation-and-access-control";

    /// Receivers cap task count, ttl and request rate, purge expired tasks, monitor usage, and document
    /// limits and any lack of binding.
    OPERATIONAL_LIMITS = "tasks.operational-limits", Should, Both, Any, only(V2025_11_25),
        "#resource-management",
        because("no figure is given, and finding a limit would mean flooding the subject with tasks");

    /// Both sides log and track task lifecycles; receivers add the auth context and watch for abuse.
    AUDIT_LOGGING = "tasks.audit-logging", Should, Both, Any, only(V2025_11_25), "#audit-and-logging",
        NOT_ON_THE_WIRE;

    page "https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md";

    /// Task messages match the extension's types, with ISO 8601 timestamps.
    EXT_SHAPE = "tasks.ext-shape", Must, Both, Any, STATELESS, "#tasks";

    /// A server that makes tasks lists the io.modelcontextprotocol/tasks extension.
    EXT_DECLARED = "tasks.ext-declared", Must, Server, Any, STATELESS, "basic/index#resulttype";

    /// A task is returned only if that very request declared the extension.
    EXT_TASK_NEEDS_CAPABILITY = "tasks.ext-task-needs-capability", Must, Server, Any, STATELESS,
        "#capability-negotiation";

    /// A call that can only run as a task fails with -32021, naming the extension, if it was not declared.
    EXT_TASK_ONLY_CODE = "tasks.ext-task-only-code", Must, Server, Any, STATELESS, "#capability-negotiation";

    /// A declaring client handles a plain result or a task for any tool call.
    EXT_CLIENT_TAKES_BOTH = "tasks.ext-client-takes-both", Must, Client, Any, STATELESS,
        "#capability-negotiation";

    /// A task returned for an unsupported request type is treated as invalid.
    EXT_CLIENT_REJECTS_MISPLACED = "tasks.ext-client-rejects-misplaced", Must, Client, Any, STATELESS,
        "#capability-negotiation";

    /// Designs leave room for tasks on further request types.
    EXT_FUTURE_PROOF = "tasks.ext-future-proof", Should, Both, Any, STATELESS, "#supported-methods",
        NOT_ON_THE_WIRE;

    /// resultType is task on task creation only; get, update and cancel results say complete.
    EXT_RESULT_TYPE = "tasks.ext-result-type", Must, Server, Any, STATELESS, "#polymorphic-results";

    /// A handle is returned only once tasks/get can find the task.
    EXT_CREATED_DURABLY = "tasks.ext-created-durably", Must, Server, Any, STATELESS, "#task-creation";

    /// Multi round-trip input for the call is settled before the task is created.
    EXT_INPUT_BEFORE_TASK = "tasks.ext-input-before-task", Should, Server, Any, STATELESS, "#task-creation",
        because("only the server knows which of its questions it could have asked before the task");

    /// Clients poll no faster than pollIntervalMs suggests.
    EXT_POLL_INTERVAL_RESPECTED = "tasks.ext-poll-interval-respected", Should, Client, Any, STATELESS,
        "#task-polling";

    /// Clients follow a task, also after giving input, until it ends or they cancel it.
    EXT_POLLS_UNTIL_DONE = "tasks.ext-polls-until-done", Should, Client, Any, STATELESS, "#task-polling";

    /// Clients store task ids durably so as to resume after a restart.
    EXT_IDS_PERSISTED = "tasks.ext-ids-persisted", Should, Client, Any, STATELESS, "#task-polling",
        because("a driver has no way to be told to resume an earlier launch");

    /// tasks/get gives the current status with its payload: all pending inputRequests, the final result, or
    /// the JSON-RPC error.
    EXT_GET_PAYLOAD = "tasks.ext-get-payload", Must, Server, Any, STATELESS, "#response";

    /// A terminal status never changes.
    EXT_TERMINAL_FINAL = "tasks.ext-terminal-final", Should, Server, Any, STATELESS, "#task-status";

    /// Clients examine inputRequests when a task needs input.
    EXT_CLIENT_READS_INPUT = "tasks.ext-client-reads-input", Must, Client, Any, STATELESS,
        "https://github.com/modelcontextprotocol/modelcontextprotocol/blob/main/seps/2663-tasks-extension.md#task-status",
        because(OVERTAKEN);

    /// Pending input requests are answered through tasks/update.
    EXT_CLIENT_ANSWERS_INPUT = "tasks.ext-client-answers-input", Should, Client, Any, STATELESS,
        "#task-update-requests";

    /// Input requests inside a task get the same trust checks and UI as standalone ones.
    EXT_INPUT_SAME_TRUST = "tasks.ext-input-same-trust", Must, Client, Any, STATELESS,
        "#task-update-requests";

    /// An input key seen on several polls is presented and answered once.
    EXT_CLIENT_DEDUPS_INPUT = "tasks.ext-client-dedups-input", Should, Client, Any, STATELESS,
        "#task-update-requests";

    /// tasks/update answers only keys that are pending.
    EXT_UPDATE_KEYS_OUTSTANDING = "tasks.ext-update-keys-outstanding", Must, Client, Any, STATELESS,
        "#request-1";

    /// Within a task, an input key is never reused for another request.
    EXT_INPUT_KEYS_UNIQUE = "tasks.ext-input-keys-unique", Must, Server, Any, STATELESS,
        "#task-update-requests";

    /// A good tasks/update gets an empty result.
    EXT_UPDATE_ACKED = "tasks.ext-update-acked", Must, Server, Any, STATELESS, "#response-1";

    /// Responses under keys that are not pending are ignored.
    EXT_STRAY_INPUT_IGNORED = "tasks.ext-stray-input-ignored", Should, Server, Any, STATELESS, "#response-1";

    /// tasks/cancel gets an empty result.
    EXT_CANCEL_ACKED = "tasks.ext-cancel-acked", Must, Server, Any, STATELESS, "#response-2";

    /// Tasks are not cancelled with notifications/cancelled.
    EXT_NO_CANCEL_NOTIFICATION = "tasks.ext-no-cancel-notification", Must, Client, Any, STATELESS,
        "#task-cancellation";

    /// notifications/tasks carries the same full state as tasks/get.
    EXT_NOTIFICATION_PAYLOAD = "tasks.ext-notification-payload", Should, Server, Any, STATELESS,
        "#task-status-notifications";

    /// Asking for task notifications without declaring the extension fails with -32021.
    EXT_LISTEN_NEEDS_CAPABILITY = "tasks.ext-listen-needs-capability", Must, Server, Any, STATELESS,
        "#task-status-notifications";

    /// get, update and cancel from a non-declaring client fail with -32021.
    EXT_METHODS_NEED_CAPABILITY = "tasks.ext-methods-need-capability", Must, Server, Any, STATELESS,
        "#protocol-errors";

    /// A task's listen stream carries no progress or log notifications.
    EXT_NO_PROGRESS_OR_LOGS = "tasks.ext-no-progress-or-logs", Must, Server, Any, STATELESS,
        "#task-status-notifications";

    /// get, update and cancel put the task id in the Mcp-Name header.
    EXT_ROUTING_HEADER = "tasks.ext-routing-header", Must, Client, Http, STATELESS,
        "#streamable-http-routing-headers";

    /// tasks/get on an unknown task fails with -32602.
    EXT_GET_UNKNOWN_ID_CODE = "tasks.ext-get-unknown-id-code", Must, Server, Any, STATELESS,
        "#protocol-errors";

    /// update and cancel on an unknown task fail with -32602.
    EXT_WRITE_UNKNOWN_ID_CODE = "tasks.ext-write-unknown-id-code", Should, Server, Any, STATELESS,
        "#protocol-errors";

    /// Internal failures in task operations use -32603.
    EXT_INTERNAL_ERROR_CODE = "tasks.ext-internal-error-code", Must, Server, Any, STATELESS,
        "#protocol-errors", because(UNPROVOKED);

    /// Task errors explain their cause.
    EXT_ERROR_MESSAGES_INFORMATIVE = "tasks.ext-error-messages-informative", Should, Server, Any, STATELESS,
        "#protocol-errors", because(FOR_A_READER);

    /// A failed task explains itself in statusMessage.
    EXT_FAILED_HAS_MESSAGE = "tasks.ext-failed-has-message", Should, Server, Any, STATELESS,
        "#task-execution-errors";

    /// failed is only for JSON-RPC errors; an isError result leaves the task completed.
    EXT_TOOL_ERROR_IS_COMPLETED = "tasks.ext-tool-error-is-completed", Must, Server, Any, STATELESS,
        "#task-execution-errors";

    page "https://github.com/modelcontextprotocol/modelcontextprotocol/blob/main/seps/2663-tasks-extension.md";

    /// tasks/result no longer exists and fails with -32601.
    EXT_RESULT_METHOD_REMOVED = "tasks.ext-result-method-removed", Must, Server, Any, STATELESS,
        "#backward-compatibility", because(OVERTAKEN);

    /// The old task parameter is ignored, not taken as an opt-in.
    EXT_TASK_PARAM_IGNORED = "tasks.ext-task-param-ignored", Must, Server, Any, STATELESS,
        "#backward-compatibility", same_as("tasks.ext-task-needs-capability");

    /// Under 2025-11-25, declaring the extension does not switch tasks on.
    EXT_INERT_ON_OLD_REVISION = "tasks.ext-inert-on-old-revision", Must, Server, Any, only(V2025_11_25),
        "#backward-compatibility", because(OVERTAKEN);

    /// A server with both designs lets old-style clients still get and cancel their old-style tasks.
    EXT_OLD_TASKS_REACHABLE = "tasks.ext-old-tasks-reachable", Should, Server, Any, STATELESS,
        "#backward-compatibility", because(OVERTAKEN);

    /// A server of the extension keeps none of the methods, members and capabilities of the earlier design.
    EXT_NO_LEFTOVERS = "tasks.ext-no-leftovers", Advice, Server, Any, STATELESS, "#backward-compatibility";

    page "https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/2026-07-28/tasks.md";

    /// Task ids cannot be guessed or enumerated.
    EXT_ID_UNGUESSABLE = "tasks.ext-id-unguessable", Must, Server, Any, STATELESS, "#security-considerations";

    /// Every task request is authenticated and authorized for that task.
    EXT_AUTH_EACH_REQUEST = "tasks.ext-auth-each-request", Must, Server, Any, STATELESS,
        "#security-considerations";
}
