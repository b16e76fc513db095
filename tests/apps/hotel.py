"""A hotel booking server, as if written in Go: small integer ids, and JSON inside a text block.

Usage: python3 hotel.py [BUG]. bugs.json describes the bugs. With no argument there is none.

Lawful traps: a clock, a view counter and a request counter in results, a version that each write raises,
random order, an audit log, a note and a log file that quote a panic, a stack on stderr for a refused email,
"busy" for overlapping writes, and cleaning jobs that finish by themselves.
"""

import itertools
import json
import os
import random
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import TypeVar

from kit import App, Fault, Json, Refusal, integer, log, never, now, obj, parse_date, storage, string

T = TypeVar("T")

BUGS = (
    "room-without-view",
    "night-after-last",
    "crossed-guests",
    "quote-holds-room",
    "deleted-guest",
    "cancel-twice",
    "check-out-after-move",
    "invoice-deadlock",
    "clash-as-success",
    "cleaning-leaks-descriptor",
)
MAX_GUESTS = 200
MAX_BOOKINGS = 200
MAX_CHARGES = 20
MAX_JOBS = 50
MAX_NIGHTS = 90
# Percent of the room's rate. No schema or result names these plans: only the refusal does.
RATE_PLANS = {"flexible": 100, "advance_saver": 85, "half_board": 130}
NIL = "runtime error: invalid memory address or nil pointer dereference"

app = App("hotel", BUGS, "panic recovered in tool handler: ", camel_case=True)


@dataclass
class Room:
    number: str
    beds: int
    rate: int
    view: str | None
    held: bool = False
    views: int = 0


@dataclass
class Guest:
    name: str
    email: str
    notes: str = ""


@dataclass
class Booking:
    guest_id: int | None
    room_id: int
    start: date
    end: date
    percent: int = 100
    status: str = "confirmed"
    key_room_id: int | None = None
    charges: list[Json] = field(default_factory=list)
    version: int = 1
    updated: str = field(default_factory=now)

    @property
    def active(self) -> bool:
        return self.status in ("confirmed", "checkedIn")


@dataclass
class Job:
    room_id: int
    started: float = field(default_factory=time.monotonic)

    @property
    def status(self) -> str:
        age = time.monotonic() - self.started
        return "queued" if age < 0.015 else "running" if age < 0.06 else "done"


rooms: dict[int, Room] = {}
guests: dict[int, Guest] = {}
bookings: dict[int, Booking] = {}
jobs: dict[int, Job] = {}
counters: defaultdict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
audit: deque[Json] = deque(maxlen=100)
server_log: deque[str] = deque(maxlen=100)
buffer_pool: list[Json] = []


def id_of(kind: str) -> Json:
    return {"type": "integer", "description": f"ID of the {kind}", "minimum": 1}


ROOM, GUEST, BOOKING = {"roomId": id_of("room")}, {"guestId": id_of("guest")}, {"bookingId": id_of("booking")}
STAY = {
    "stay": obj(
        {
            "checkIn": string("Day of arrival, YYYY-MM-DD", format="date"),
            "checkOut": string("Day of departure, YYYY-MM-DD", format="date"),
        }
    )
}


def add(table: dict[int, T], kind: str, record: T) -> int:
    key = next(counters[kind])
    table[key] = record
    return key


def find(table: dict[int, T], kind: str, args: Json) -> T:
    key = args[f"{kind}Id"]
    if key not in table:
        server_log.append(f'{now()} level=WARN msg="lookup failed" kind={kind} err="sql: no rows in result set"')
        raise Refusal(f"{kind} {key} not found")
    return table[key]


def record_event(action: str, subject: str) -> None:
    audit.append({"seq": next(counters["event"]), "at": now(), "action": action, "subject": subject})


def stack(function: str, place: str) -> str:
    return f"goroutine {app.calls + 17} [running]:\nmain.{function}(0xc000124000)\n\t/src/hotel/{place} +0x1d4"


def parse_stay(args: Json) -> tuple[date, date]:
    start, end = parse_date(args["stay"]["checkIn"]), parse_date(args["stay"]["checkOut"])
    if start is None or end is None:
        bad = args["stay"]["checkIn" if start is None else "checkOut"]
        raise Refusal(f'invalid stay: cannot parse {json.dumps(bad)} as "2006-01-02"')
    if not 1 <= (end - start).days <= MAX_NIGHTS:
        raise Refusal(f"invalid stay: checkOut must be 1 to {MAX_NIGHTS} days after checkIn")
    return start, end


def clashes(room_id: int, start: date, end: date, besides: Booking | None = None) -> bool:
    others = (each for each in bookings.values() if each is not besides and each.active and each.room_id == room_id)
    return any(each.start < end and start < each.end for each in others)


def occupied(room_id: int) -> bool:
    return any(each.room_id == room_id and each.status == "checkedIn" for each in bookings.values())


def nightly_rates(room_id: int, start: date, end: date, percent: int = 100) -> list[Json]:
    days = (start + timedelta(n) for n in range((end - start).days))
    rate = rooms[room_id].rate * percent // 100
    return [{"date": str(day), "amountCents": rate + (2000 if day.weekday() in (4, 5) else 0)} for day in days]


def room_view(key: int) -> Json:
    room = rooms[key]
    status = "occupied" if occupied(key) else "held" if room.held else "vacant"
    return {"id": key, "number": room.number, "beds": room.beds, "rateCents": room.rate, "status": status}


def booking_view(key: int) -> Json:
    booking = bookings[key]
    return {
        "id": key,
        "guestId": booking.guest_id,
        "roomId": booking.room_id,
        "stay": {"checkIn": str(booking.start), "checkOut": str(booking.end)},
        "nights": (booking.end - booking.start).days,
        "status": booking.status,
        "version": booking.version,
        "updatedAt": booking.updated,
    }


def save(key: int, action: str) -> Json:
    bookings[key].version += 1
    bookings[key].updated = now()
    record_event(action, f"booking/{key}")
    return booking_view(key)


def booking_in(args: Json, *statuses: str) -> Booking:
    booking = find(bookings, "booking", args)
    if booking.status not in statuses:
        raise Refusal(f"booking {args['bookingId']} is {booking.status}, want {' or '.join(statuses)}")
    return booking


@app.tool(obj(optional={"filter": obj(optional={"minBeds": integer("Least number of beds", 0, 10)})}), read_only=True)
async def list_rooms(args: Json) -> Json:
    """List the rooms."""
    least = args.get("filter", {}).get("minBeds", 0)
    return {"rooms": [room_view(key) for key, room in rooms.items() if room.beds >= least], "serverTime": now()}


@app.tool(obj(ROOM), read_only=True)
async def get_room(args: Json) -> Json:
    """Get one room in full."""
    room = find(rooms, "room", args)
    if room.view is None and app.bug("room-without-view"):
        raise Fault(NIL)
    room.views += 1
    cleaning = any(job.room_id == args["roomId"] and job.status != "done" for job in jobs.values())
    return room_view(args["roomId"]) | {"outlook": room.view, "beingCleaned": cleaning, "viewCount": room.views}


@app.tool(obj(STAY), read_only=True)
async def find_available_rooms(args: Json) -> Json:
    """Find the rooms that are free for a stay, in no particular order."""
    start, end = parse_stay(args)
    free = [room_view(key) for key in rooms if not clashes(key, start, end)]
    random.shuffle(free)
    return {"rooms": free, "requestNumber": app.calls}


@app.tool(obj(ROOM | STAY), read_only=True)
async def get_quote(args: Json) -> Json:
    """Price a stay in a room, without reserving it."""
    room, (start, end) = find(rooms, "room", args), parse_stay(args)
    available = not clashes(args["roomId"], start, end)
    if available and app.bug("quote-holds-room"):
        room.held = True
    total = sum(night["amountCents"] for night in nightly_rates(args["roomId"], start, end))
    return {"roomId": args["roomId"], "available": available, "totalCents": total, "quotedAt": now()}


@app.tool(
    obj(optional={"page": integer("Page", 1, 10_000, default=1), "perPage": integer("Page size", 1, 50, default=20)}),
    read_only=True,
)
async def list_guests(args: Json) -> Json:
    """List the guests, a page at a time."""
    page = list(guests.items())[(args["page"] - 1) * args["perPage"] :][: args["perPage"]]
    return {"guests": [{"id": key, "name": guest.name} for key, guest in page], "total": len(guests)}


@app.tool(obj(GUEST), read_only=True)
async def get_guest(args: Json) -> Json:
    """Get a guest's profile."""
    profile = {"id": args["guestId"], **vars(find(guests, "guest", args))}
    if not app.bug("crossed-guests"):
        await storage()
        return profile
    buffer_pool.append(profile)  # The buffer goes back to the pool while it is still in use.
    try:
        await storage()
    finally:
        profile = buffer_pool.pop()
    return profile


@app.tool(
    obj(
        {
            "guest": obj(
                {"name": string("Full name", 100)},
                {"email": string("Email address", 100, format="email"), "notes": string("Notes for staff", 1000)},
            )
        }
    )
)
async def create_guest(args: Json) -> Json:
    """Register a guest."""
    name, email = args["guest"]["name"].strip(), args["guest"].get("email", "")
    if not name:
        raise Refusal("guest.name must not be empty")
    if email and "@" not in email:
        log(f'{now()} level=WARN msg="rejected guest" err="bad email"\n{stack("validateGuest", "guests.go:58")}')
        raise Refusal("invalid guest.email: mail: missing '@' or angle-addr")
    if len(guests) >= MAX_GUESTS:
        raise Refusal(f"the register holds at most {MAX_GUESTS} guests")
    key = add(guests, "guest", Guest(name, email, args["guest"].get("notes", "")))
    record_event("create", f"guest/{key}")
    return {"id": key, "name": name}


@app.tool(obj(GUEST), idempotent=True, destructive=True)
async def delete_guest(args: Json) -> Json:
    """Erase a guest who has no open booking. Past bookings stay, without the guest."""
    find(guests, "guest", args)
    theirs = [each for each in bookings.values() if each.guest_id == args["guestId"]]
    if any(each.active for each in theirs):
        raise Refusal(f"guest {args['guestId']} has an open booking")
    if not app.bug("deleted-guest"):
        for booking in theirs:
            booking.guest_id = None
    del guests[args["guestId"]]
    record_event("delete", f"guest/{args['guestId']}")
    return {"deleted": True}


@app.tool(
    obj(optional=GUEST | {"status": string("Status", enum=["confirmed", "checkedIn", "checkedOut", "cancelled"])}),
    read_only=True,
)
async def list_bookings(args: Json) -> Json:
    """List bookings, oldest first."""
    found = [view for view in map(booking_view, bookings) if all(view[key] == args[key] for key in args)]
    return {"bookings": found, "count": len(found)}


@app.tool(obj(BOOKING), read_only=True)
async def get_booking(args: Json) -> Json:
    """Get one booking, with the guest's name and the room's number."""
    booking = find(bookings, "booking", args)
    guest = guests.get(booking.guest_id or 0)
    if booking.guest_id and guest is None and app.bug("deleted-guest"):
        raise Fault(NIL)
    more = {"guestName": guest.name if guest else None, "roomNumber": rooms[booking.room_id].number}
    return booking_view(args["bookingId"]) | more


@app.tool(obj(BOOKING | {"night": integer("Which night of the stay, from 0", 0, MAX_NIGHTS)}), read_only=True)
async def get_nightly_rate(args: Json) -> Json:
    """Get the price of one night of a booking."""
    booking, night = find(bookings, "booking", args), args["night"]
    rates = nightly_rates(booking.room_id, booking.start, booking.end, booking.percent)
    if night == len(rates) and app.bug("night-after-last"):
        raise Fault(f"runtime error: index out of range [{night}] with length {len(rates)}")
    if night >= len(rates):
        raise Refusal(f"night {night} is out of range: the stay has {len(rates)} nights")
    return rates[night]


@app.tool(obj(GUEST | ROOM | STAY | {"ratePlan": string("Code of the rate plan", 40)}))
async def create_booking(args: Json) -> Json:
    """Book a room for a guest."""
    if args["ratePlan"] not in RATE_PLANS:
        raise Refusal(f"invalid ratePlan {json.dumps(args['ratePlan'])}: must be one of {', '.join(RATE_PLANS)}")
    start, end = parse_stay(args)
    async with app.writing(("room", args["roomId"])):
        find(guests, "guest", args)
        find(rooms, "room", args)
        if clashes(args["roomId"], start, end):
            reason = f"failed to create booking: room {args['roomId']} is taken on those dates"
            if app.bug("clash-as-success"):
                return {"error": reason}
            raise Refusal(reason)
        if len(bookings) >= MAX_BOOKINGS:
            raise Refusal(f"the ledger holds at most {MAX_BOOKINGS} bookings")
        booking = Booking(args["guestId"], args["roomId"], start, end, RATE_PLANS[args["ratePlan"]])
        return save(add(bookings, "booking", booking), "create")


@app.tool(obj(BOOKING | ROOM), idempotent=True, destructive=True)
async def move_booking(args: Json) -> Json:
    """Put an open booking in a given room."""
    async with app.writing(("booking", args["bookingId"])):
        booking, target = booking_in(args, "confirmed", "checkedIn"), args["roomId"]
        find(rooms, "room", args)
        in_house = booking.status == "checkedIn"
        if target != booking.room_id:
            if clashes(target, booking.start, booking.end, booking) or (in_house and occupied(target)):
                raise Refusal(f"room {target} is taken")
            booking.room_id = target
        if in_house and not app.bug("check-out-after-move"):
            booking.key_room_id = target
        return save(args["bookingId"], "move")


@app.tool(obj(BOOKING), idempotent=True, destructive=True)
async def cancel_booking(args: Json) -> Json:
    """Cancel a booking before arrival. Cancelling it again is harmless."""
    async with app.writing(("booking", args["bookingId"])):
        booking = booking_in(args, "confirmed", "cancelled")
        if booking.status == "cancelled" and app.bug("cancel-twice"):
            log(f"panic: close of closed channel\n\n{stack('(*Reminders).stop', 'reminders.go:73')}")
            os._exit(2)
        booking.status = "cancelled"
        return save(args["bookingId"], "cancel")


@app.tool(obj(BOOKING), idempotent=True)
async def check_in(args: Json) -> Json:
    """Check in a confirmed booking and issue its key."""
    async with app.writing(("booking", args["bookingId"])):
        booking = booking_in(args, "confirmed")
        if occupied(booking.room_id):
            raise Refusal(f"room {booking.room_id} is still occupied")
        booking.status, booking.key_room_id = "checkedIn", booking.room_id
        return save(args["bookingId"], "checkIn")


@app.tool(obj(BOOKING), idempotent=True, destructive=True)
async def check_out(args: Json) -> Json:
    """End a stay and revoke its key."""
    async with app.writing(("booking", args["bookingId"])):
        booking = booking_in(args, "checkedIn")
        if booking.key_room_id == booking.room_id or not app.bug("check-out-after-move"):
            booking.status, booking.key_room_id = "checkedOut", None
            return save(args["bookingId"], "checkOut")
    # The worker recovers from the panic, but nothing sends a response.
    log(f"panic: {NIL} [recovered]\n\n{stack('(*KeyCard).Revoke', 'keys.go:41')}")
    await never()
    return {}


@app.tool(obj(BOOKING | {"charge": obj({"item": string("What for", 100), "amountCents": integer("Price", 1, 10**7)})}))
async def add_charge(args: Json) -> Json:
    """Put an extra on the bill of an open booking."""
    async with app.writing(("booking", args["bookingId"])):
        booking = booking_in(args, "confirmed", "checkedIn")
        if len(booking.charges) >= MAX_CHARGES:
            raise Refusal(f"a bill holds at most {MAX_CHARGES} extras")
        booking.charges.append(args["charge"])
        return save(args["bookingId"], "charge")


@app.tool(obj(BOOKING), read_only=True)
async def get_invoice(args: Json) -> Json:
    """Add up the bill of a booking."""
    booking, lock = find(bookings, "booking", args), ("booking", args["bookingId"])
    writer_waits = lock in app.busy
    await storage()
    if (writer_waits or lock in app.busy) and app.bug("invoice-deadlock"):
        await never()  # A second RLock queues behind the writer, which waits for the first.
    nights = nightly_rates(booking.room_id, booking.start, booking.end, booking.percent)
    lodging = 0 if booking.status == "cancelled" else sum(night["amountCents"] for night in nights)
    total = lodging + sum(charge["amountCents"] for charge in booking.charges)
    return {"bookingId": args["bookingId"], "extras": booking.charges, "totalCents": total, "printedAt": now()}


@app.tool(obj(ROOM))
async def request_cleaning(args: Json) -> Json:
    """Send housekeeping to a room. Follow the job with getCleaningJob, which knows the latest 50."""
    find(rooms, "room", args)
    if app.bug("cleaning-leaks-descriptor"):
        app.leak_descriptor()
    key = add(jobs, "job", Job(args["roomId"]))
    jobs.pop(key - MAX_JOBS, None)
    record_event("clean", f"room/{args['roomId']}")
    return {"jobId": key, "status": jobs[key].status}


@app.tool(obj({"jobId": id_of("cleaning job")}), read_only=True)
async def get_cleaning_job(args: Json) -> Json:
    """Say how far a cleaning job is."""
    job = find(jobs, "job", args)
    return {"jobId": args["jobId"], "roomId": job.room_id, "status": job.status}


@app.tool(obj(optional={"limit": integer("The most to return", 1, 100, default=20)}), read_only=True)
async def list_audit_events(args: Json) -> Json:
    """List the latest writes, newest first."""
    return {"events": list(reversed(audit))[: args["limit"]]}


@app.tool(obj(optional={"lines": integer("How many lines", 1, 100, default=30)}), read_only=True)
async def tail_server_log(args: Json) -> Json:
    """Read the end of the server's log file."""
    return {"file": "hotel.log", "lines": list(server_log)[-args["lines"] :]}


def seed() -> None:
    for room in (
        Room("101", 1, 8900, "courtyard"),
        Room("102", 2, 11900, "street"),
        Room("201", 2, 13900, "harbour"),
        Room("202", 3, 15900, "harbour"),
        Room("B01", 1, 5900, None),
        Room("301", 4, 28900, "rooftops"),
    ):
        add(rooms, "room", room)
    for guest in (
        Guest("Ingrid Solheim", "ingrid@example.com", "Feather-free pillows."),
        Guest("Tomás Rivera", "tomas@example.com", f"The lobby kiosk showed: panic: {NIL}"),
        Guest("Mei Tanaka", "mei@example.com"),
        Guest("Kwame Boateng", ""),
        Guest("Lena Fischer", "lena@example.com", "Arrives late."),
    ):
        add(guests, "guest", guest)
    for booking in (
        Booking(4, 2, date(2031, 2, 3), date(2031, 2, 5), status="checkedOut"),
        Booking(1, 3, date(2031, 3, 10), date(2031, 3, 13)),
        Booking(2, 1, date(2031, 3, 11), date(2031, 3, 18), 85),
        Booking(3, 4, date(2031, 4, 1), date(2031, 4, 6), 130),
    ):
        add(bookings, "booking", booking)
    server_log.append("panic: runtime error: index out of range [2] with length 2")
    server_log.extend(stack("importRates", "rates.go:112").splitlines())
    server_log.append(f'{now()} level=INFO msg="restarted" version=1.0.0')


if __name__ == "__main__":
    seed()
    app.main()
