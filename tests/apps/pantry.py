"""A recipe and stock server, as if written in Java: slugs, prefixed random ids, and results in Markdown.

Usage: python3 pantry.py [BUG]. bugs.json describes the bugs. With no argument there is none.

Lawful traps: a clock, a view counter and a request counter in results, an ETag that each write changes,
random order, a history of writes, a note and a log file that quote exceptions, a stack on stderr for
a refused date, "busy" for overlapping writes, and orders that are dispatched by themselves.
"""

import base64
import random
import re
import secrets
import time
import zlib
from collections import Counter, deque
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from kit import (
    INVALID_PARAMS,
    RESOURCE_NOT_FOUND,
    TEXT,
    App,
    Fault,
    Json,
    Linked,
    Refusal,
    RpcError,
    array,
    integer,
    log,
    now,
    obj,
    parse_date,
    spin,
    storage,
    string,
)

T = TypeVar("T")

BUGS = (
    "short-last-page",
    "prompt-without-steps",
    "scaling-leaks-memory",
    "duplicate-ingredient",
    "shop-for-deleted",
    "side-dish-cycle",
    "renamed-link",
    "receive-twice",
    "plan-twice",
    "stock-while-adding",
)
MAX_RECORDS = 150  # Of each kind.
MAX_STOCK = 1_000_000
TOKEN_KEY = random.getrandbits(32)
RECIPES_URI = "pantry://recipes/"

app = App("pantry", BUGS, "Error invoking method: ")


@dataclass
class Ingredient:
    name: str
    unit: str
    stock: int


@dataclass
class Recipe:
    id: str
    slug: str
    title: str
    servings: int
    amounts: dict[str, int]
    steps: list[str]
    notes: str = ""
    sides: list[str] = field(default_factory=list)
    etag: str = field(default_factory=lambda: secrets.token_hex(6))
    views: int = 0


@dataclass
class Order:
    slugs: list[str]
    quantity: int
    received: bool = False
    placed: float = field(default_factory=time.monotonic)

    @property
    def status(self) -> str:
        return "RECEIVED" if self.received else "PLACED" if time.monotonic() - self.placed < 0.04 else "DISPATCHED"


ingredients: dict[str, Ingredient] = {}
recipes: dict[str, Recipe] = {}
orders: dict[str, Order] = {}
plan: list[tuple[str, str]] = []
deleted: deque[str] = deque(maxlen=MAX_RECORDS)
history: deque[str] = deque(maxlen=50)
application_log: deque[str] = deque(maxlen=60)

RECIPE_ID = string("The id of a recipe", 40)
SLUG = string("The slug of an ingredient", 80)
RECIPE = {"recipe_id": RECIPE_ID}


def new_id(prefix: str, taken: Container[str]) -> str:
    while True:
        key = f"{prefix}_{secrets.token_hex(2)}"
        if key not in taken and key not in deleted:
            return key


def new_slug(name: str, taken: Container[str]) -> str:
    base = "-".join(re.findall("[a-z0-9]+", name.lower()))[:60].rstrip("-") or "item"
    slug, count = base, 1
    while slug in taken:
        count += 1
        slug = f"{base}-{count}"
    return slug


def plain(text: str) -> str:
    """Keep a caller's text from breaking a line or a table."""
    return " ".join("".join(each if each.isprintable() and each != "|" else " " for each in text).split())


def name_from(args: Json, key: str) -> str:
    if name := plain(args[key]):
        return name
    raise Refusal(f"The {key} must not be null or blank.")


def find(table: dict[str, T], kind: str, key: str) -> T:
    if key not in table:
        raise Refusal(f"No {kind} found for '{plain(key)}'.")
    return table[key]


def check_room(count: int, kind: str) -> None:
    if count >= MAX_RECORDS:
        raise Refusal(f"The pantry holds at most {MAX_RECORDS} {kind}.")


def changed(what: str, recipe: Recipe | None = None) -> None:
    history.appendleft(f"{now()} {what}")
    if recipe:
        recipe.etag = secrets.token_hex(6)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines) or "_None._"


def table(heads: list[str], rows: Iterable[Iterable[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (heads, ["---"] * len(heads), *rows))


def headline(recipe: Recipe) -> str:
    return f"**{recipe.title}** (`{recipe.id}`), serves {recipe.servings}"


def amount_lines(amounts: dict[str, int]) -> str:
    return bullets(f"{count} {ingredients[slug].unit} `{slug}`" for slug, count in amounts.items())


def recipe_page(recipe: Recipe) -> str:
    facts = f"ID: {recipe.id}\nSlug: {recipe.slug}\nServings: {recipe.servings}\nETag: {recipe.etag}"
    return (
        f"# {recipe.title}\n\n{facts}\nNotes: {recipe.notes or 'none'}\n\n"
        f"## Ingredients\n{amount_lines(recipe.amounts)}\n\n## Steps\n{bullets(recipe.steps)}\n\n"
        f"## Side dishes\n{bullets(headline(recipes[key]) for key in recipe.sides)}"
    )


def linked(text: str, recipe: Recipe) -> Linked:
    return Linked(text, RECIPES_URI + recipe.slug, recipe.title)


def by_slug(slug: str) -> Recipe | None:
    return next((recipe for recipe in recipes.values() if recipe.slug == slug), None)


def with_sides(keys: Iterable[str]) -> list[str]:
    """The recipes, their side dishes, the side dishes of those, and so on, once each."""
    found = list(dict.fromkeys(keys))
    for key in found:
        found.extend(side for side in recipes[key].sides if side not in found)
    return found


def page_token(offset: int) -> str:
    body = offset.to_bytes(2)
    return base64.b32encode(zlib.crc32(body, TOKEN_KEY).to_bytes(4) + body).decode().rstrip("=")


def add_recipe(title: str, servings: int, amounts: dict[str, int], steps: list[str], notes: str = "") -> Recipe:
    slug = new_slug(title, {each.slug for each in recipes.values()})
    recipe = Recipe(new_id("rcp", recipes), slug, title, servings, amounts, steps, notes)
    recipes[recipe.id] = recipe
    return recipe


@app.tool(
    obj(
        optional={
            "page_size": integer("How many recipes a page holds", 1, 50, default=5),
            "page_token": string("The token that ended the page before"),
        }
    ),
    read_only=True,
)
async def list_recipes(args: Json) -> str:
    """List the recipes, oldest first, a page at a time."""
    token = args.get("page_token")
    start = next((n for n in range(MAX_RECORDS) if page_token(n) == token), None) if token else 0
    if start is None:
        raise Refusal("The page token is not valid.")
    end = start + args["page_size"]
    if start and end > len(recipes) and app.bug("short-last-page"):
        raise Fault(f"java.lang.IndexOutOfBoundsException: toIndex = {end}")
    more = f"\n\nNext page token: {page_token(end)}" if end < len(recipes) else ""
    return f"## Recipes ({len(recipes)})\n\n{bullets(map(headline, list(recipes.values())[start:end]))}{more}"


@app.tool(obj({"query": string("Text to look for in titles and ingredients")}), read_only=True)
async def search_recipes(args: Json) -> str:
    """Find recipes. Matches come in no particular order."""
    wanted = args["query"].casefold()
    hits = [headline(each) for each in recipes.values() if wanted in " ".join([each.title, *each.amounts]).casefold()]
    random.shuffle(hits)
    return f'Results for "{plain(args["query"])}":\n\n{bullets(hits)}\n\nRequest number: {app.calls}'


@app.tool(obj(RECIPE), read_only=True)
async def get_recipe(args: Json) -> Linked:
    """Show one recipe in full."""
    recipe = find(recipes, "recipe", args["recipe_id"])
    recipe.views += 1
    return linked(f"{recipe_page(recipe)}\n\nViews: {recipe.views}", recipe)


@app.tool(obj(RECIPE | {"servings": integer("How many people eat", 1, 1000)}), read_only=True)
async def scale_recipe(args: Json) -> str:
    """Work out a recipe's amounts for another number of servings."""
    recipe = find(recipes, "recipe", args["recipe_id"])
    if app.bug("scaling-leaks-memory"):
        app.leak_memory(500_000)  # A cache whose key lacks equals() never hits.
    scaled = {slug: -(-count * args["servings"] // recipe.servings) for slug, count in recipe.amounts.items()}
    return f"**{recipe.title}** for {args['servings']}:\n\n{amount_lines(scaled)}"


@app.tool(
    obj(
        {
            "title": string("The name of the dish", 80),
            "ingredients": array("What goes in", obj({"slug": SLUG, "amount": integer("In its unit", 1, 10_000)}), 20),
        },
        {
            "servings": integer("How many it feeds", 1, 100, default=2),
            "steps": array("What to do, in order", string("One step"), 20, default=[]),
            "notes": string("Anything else", 500, default=""),
        },
    )
)
async def create_recipe(args: Json) -> Linked:
    """Add a recipe. Amounts of the same ingredient are added up."""
    title, amounts = name_from(args, "title"), Counter[str]()
    for line in args["ingredients"]:
        slug = line["slug"]
        find(ingredients, "ingredient", slug)
        if slug in amounts and app.bug("duplicate-ingredient"):
            merging = f"attempted merging values {amounts[slug]} and {line['amount']}"
            raise Fault(f"java.lang.IllegalStateException: Duplicate key {slug} ({merging})")
        amounts[slug] += line["amount"]
    check_room(len(recipes), "recipes")
    steps = [step for step in map(plain, args["steps"]) if step]
    recipe = add_recipe(title, args["servings"], amounts, steps, plain(args["notes"]))
    changed(f"created {recipe.id}")
    return linked(f"Recipe created.\n\nID: {recipe.id}\nSlug: {recipe.slug}\nETag: {recipe.etag}", recipe)


@app.tool(obj(RECIPE | {"title": string("The new name", 80)}), idempotent=True, destructive=True)
async def rename_recipe(args: Json) -> Linked:
    """Give a recipe a new title. Its slug, and so its URI, follow the title."""
    title = name_from(args, "title")
    async with app.writing(args["recipe_id"]):
        recipe = find(recipes, "recipe", args["recipe_id"])
        old = recipe.slug
        if title != recipe.title:
            recipe.title = title
            recipe.slug = new_slug(title, {each.slug for each in recipes.values() if each is not recipe})
        changed(f"renamed {recipe.id}", recipe)
        uri = RECIPES_URI + (old if app.bug("renamed-link") else recipe.slug)
        return Linked(f"Saved {headline(recipe)}.\n\nETag: {recipe.etag}", uri, title)


@app.tool(obj(RECIPE | {"side_ids": array("What to serve with it", RECIPE_ID, 5)}), idempotent=True, destructive=True)
async def set_side_dishes(args: Json) -> str:
    """Replace the side dishes of a recipe."""
    async with app.writing(args["recipe_id"]):
        recipe = find(recipes, "recipe", args["recipe_id"])
        sides = [find(recipes, "recipe", key).id for key in dict.fromkeys(args["side_ids"])]
        if recipe.id in (sides if app.bug("side-dish-cycle") else with_sides(sides)):
            raise Refusal("A recipe cannot be its own side dish, directly or through another.")
        recipe.sides = sides
        changed(f"set the side dishes of {recipe.id}", recipe)
        return f"Side dishes of {headline(recipe)}:\n\n{bullets(headline(recipes[key]) for key in sides)}"


@app.tool(obj(RECIPE), idempotent=True, destructive=True)
async def delete_recipe(args: Json) -> str:
    """Delete a recipe, and take it out of the meal plan and of other recipes' side dishes."""
    async with app.writing(args["recipe_id"]):
        recipe = find(recipes, "recipe", args["recipe_id"])
        del recipes[recipe.id]
        deleted.append(recipe.id)
        plan[:] = [meal for meal in plan if meal[1] != recipe.id]
        for other in recipes.values():
            other.sides = [key for key in other.sides if key != recipe.id]
        changed(f"deleted {recipe.id}")
        return f"Deleted **{recipe.title}**."


@app.tool(obj({"recipe_ids": array("The recipes to cook", RECIPE_ID, 10, minItems=1)}), read_only=True)
async def build_shopping_list(args: Json) -> str:
    """Say what the stock lacks to cook some recipes and their side dishes, once each."""
    for key in args["recipe_ids"]:
        if key in deleted and app.bug("shop-for-deleted"):
            call = '"com.example.pantry.Recipe.getIngredients()"'
            raise Fault(f'java.lang.NullPointerException: Cannot invoke {call} because "recipe" is null')
        find(recipes, "recipe", key)
    needed = Counter[str]()
    for key in with_sides(args["recipe_ids"]):
        if app.bug("side-dish-cycle") and key in with_sides(recipes[key].sides):
            spin()
        needed.update(recipes[key].amounts)
    needed -= Counter({slug: each.stock for slug, each in ingredients.items()})
    return f"## To buy\n\n{amount_lines(needed)}"


@app.tool(obj(RECIPE), destructive=True)
async def cook_recipe(args: Json) -> str:
    """Take a recipe's ingredients out of the stock."""
    async with app.writing("stock"):
        recipe = find(recipes, "recipe", args["recipe_id"])
        if short := [slug for slug, count in recipe.amounts.items() if ingredients[slug].stock < count]:
            raise Refusal(f"There is not enough of: {', '.join(short)}.")
        for slug, count in recipe.amounts.items():
            ingredients[slug].stock -= count
        changed(f"cooked {recipe.id}")
        return f"Cooked **{recipe.title}**, which used:\n\n{amount_lines(recipe.amounts)}"


@app.tool(obj(), read_only=True)
async def list_stock(_: Json) -> str:
    """Show every ingredient and how much of it there is."""
    count = len(ingredients)
    await storage()
    await storage()
    if len(ingredients) != count and app.bug("stock-while-adding"):
        raise Fault("java.util.ConcurrentModificationException")
    rows = ((slug, each.name, each.stock, each.unit) for slug, each in ingredients.items())
    return f"{table(['Slug', 'Ingredient', 'In stock', 'Unit'], rows)}\n\nAs of: {now()}"


@app.tool(obj({"name": string("What it is called", 80), "unit": string("How it is measured", enum=["g", "ml", "pcs"])}))
async def add_ingredient(args: Json) -> str:
    """Add an ingredient, with none in stock."""
    name = name_from(args, "name")
    async with app.writing("stock"):
        check_room(len(ingredients), "ingredients")
        slug = new_slug(name, ingredients)
        ingredients[slug] = Ingredient(name, args["unit"], 0)
        changed(f"added {slug}")
        return f"Added **{name}**.\n\nSlug: {slug}"


@app.tool(
    obj({"ingredient_slugs": array("What to buy", SLUG, 10, minItems=1), "quantity": integer("Of each", 1, 10_000)})
)
async def place_order(args: Json) -> str:
    """Order ingredients. The order is dispatched a moment later."""
    for slug in args["ingredient_slugs"]:
        find(ingredients, "ingredient", slug)
    check_room(len(orders), "orders")
    key = new_id("ord", orders)
    orders[key] = Order(list(dict.fromkeys(args["ingredient_slugs"])), args["quantity"])
    changed(f"placed {key}")
    return f"Order ID: {key}\nStatus: {orders[key].status}"


@app.tool(obj(), read_only=True)
async def list_orders(_: Json) -> str:
    """Show the orders and how far they are."""
    rows = ((key, ", ".join(each.slugs), each.quantity, each.status) for key, each in orders.items())
    return table(["Order ID", "Ingredients", "Quantity", "Status"], rows)


@app.tool(obj({"order_id": string("The id of an order", 40)}), idempotent=True)
async def receive_order(args: Json) -> str:
    """Book a dispatched order into the stock. An order counts only once."""
    async with app.writing("stock"):
        order = find(orders, "order", args["order_id"])
        if order.status == "PLACED":
            raise Refusal("The order has not been dispatched yet.")
        if not order.received or app.bug("receive-twice"):
            if any(ingredients[slug].stock + order.quantity > MAX_STOCK for slug in order.slugs):
                raise Refusal("The shelves are full.")
            for slug in order.slugs:
                ingredients[slug].stock += order.quantity
        order.received = True
        changed(f"received {args['order_id']}")
        return f"Order ID: {args['order_id']}\nStatus: {order.status}"


@app.tool(obj(RECIPE | {"date": string("The day, as yyyy-MM-dd", format="date")}), idempotent=True)
async def plan_meal(args: Json) -> str:
    """Put a recipe on the meal plan for a day, unless it is there already."""
    recipe = find(recipes, "recipe", args["recipe_id"])
    if parse_date(args["date"]) is None:
        trace = (
            f"{now()} WARN MealPlanService - Rejected a date\n"
            "java.time.format.DateTimeParseException: Text could not be parsed at index 0\n"
            "\tat java.base/java.time.LocalDate.parse(LocalDate.java:435)\n"
            "\tat com.example.pantry.MealPlanService.plan(MealPlanService.java:52)"
        )
        log(trace)
        application_log.append(trace)
        raise Refusal("The date must be a real day, written as yyyy-MM-dd.")
    meal = (args["date"], recipe.id)
    if meal not in plan or app.bug("plan-twice"):
        check_room(len(plan), "planned meals")
        plan.append(meal)
    changed(f"planned {recipe.id}")
    return f"**{recipe.title}** is planned for {args['date']}."


@app.tool(obj(), read_only=True)
async def get_meal_plan(_: Json) -> str:
    """Show the planned meals by day."""
    return "## Meal plan\n\n" + bullets(f"{day}: {headline(recipes[key])}" for day, key in sorted(plan))


@app.tool(obj(), read_only=True)
async def get_history(_: Json) -> str:
    """Show the latest writes, newest first."""
    return f"## History\n\n{bullets(history)}"


@app.tool(obj(optional={"entries": integer("How many, from the end", 1, 60, default=10)}), read_only=True)
async def read_log_file(args: Json) -> str:
    """Read the end of application.log."""
    return "\n".join(["```", *list(application_log)[-args["entries"] :], "```"])


def list_resources(_: Json) -> Json:
    found = ({"uri": RECIPES_URI + each.slug, "name": each.title} for each in recipes.values())
    return {"resources": [each | {"mimeType": "text/markdown"} for each in found]}


def read_resource(params: Json) -> Json:
    uri = params["uri"]
    recipe = by_slug(uri.removeprefix(RECIPES_URI)) if uri.startswith(RECIPES_URI) else None
    if recipe is None:
        raise RpcError(RESOURCE_NOT_FOUND, "Resource not found")
    return {"contents": [{"uri": uri, "mimeType": "text/markdown", "text": recipe_page(recipe)}]}


TEMPLATE = {"uriTemplate": RECIPES_URI + "{slug}", "name": "recipe", "mimeType": "text/markdown"}
PROMPT = {
    "name": "cook_along",
    "description": "Talk me through a recipe.",
    "arguments": [{"name": "slug", "description": "The slug of a recipe", "required": True}],
}


def get_prompt(params: Json) -> Json:
    if params["name"] != PROMPT["name"]:
        raise RpcError(INVALID_PARAMS, "Unknown prompt")
    recipe = by_slug(params["arguments"]["slug"])
    if recipe is None:
        raise RpcError(INVALID_PARAMS, "No recipe has that slug")
    if not recipe.steps and app.bug("prompt-without-steps"):
        raise Fault("java.util.NoSuchElementException: No value present")
    first = recipe.steps[0] if recipe.steps else "Suggest a method."
    text = f"Talk me through this recipe. Begin here: {first}\n\n{recipe_page(recipe)}"
    return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}


def complete(params: Json) -> Json:
    ref, argument = params["ref"], params["argument"]
    target = (ref["type"], ref.get("name" if ref["type"] == "ref/prompt" else "uri"))
    if target not in (("ref/prompt", PROMPT["name"]), ("ref/resource", TEMPLATE["uriTemplate"])):
        raise RpcError(INVALID_PARAMS, "Unknown prompt or resource template")
    slugs = [each.slug for each in recipes.values()] if argument["name"] == "slug" else []
    found = sorted(slug for slug in slugs if slug.startswith(argument["value"]))
    return {"completion": {"values": found[:100], "total": len(found), "hasMore": len(found) > 100}}


app.method("resources/list", list_resources)
app.method("resources/templates/list", lambda _: {"resourceTemplates": [TEMPLATE]})
app.method("resources/read", read_resource, {"uri": TEXT})
app.method("prompts/list", lambda _: {"prompts": [PROMPT]})
app.method("prompts/get", get_prompt, {"name": TEXT, "arguments": obj({"slug": TEXT}, closed=False)})
app.method(
    "completion/complete",
    complete,
    {"ref": obj({"type": TEXT}, closed=False), "argument": obj({"name": TEXT, "value": TEXT}, closed=False)},
)


def seed() -> None:
    for name, unit, stock in (
        ("Plain flour", "g", 2500),
        ("Eggs", "pcs", 18),
        ("Whole milk", "ml", 2000),
        ("Olive oil", "ml", 750),
        ("Tomatoes", "g", 1200),
        ("Red lentils", "g", 900),
        ("Basmati rice", "g", 150),
    ):
        ingredients[new_slug(name, ingredients)] = Ingredient(name, unit, stock)
    quoted = "The old importer choked on this one: java.lang.NullPointerException at Importer.run(Importer.java:88)"
    add_recipe("Pancakes", 4, {"plain-flour": 200, "eggs": 2, "whole-milk": 300}, ["Whisk.", "Fry thinly."])
    add_recipe("Tomato soup", 2, {"tomatoes": 600, "olive-oil": 30}, ["Roast.", "Blend."], quoted)
    dal = add_recipe("Red dal", 4, {"red-lentils": 300, "tomatoes": 200}, ["Rinse.", "Simmer for 25 minutes."])
    add_recipe("Flatbread", 6, {"plain-flour": 400, "olive-oil": 40}, ["Knead.", "Rest.", "Cook in a dry pan."])
    add_recipe("Omelette", 1, {"eggs": 3}, ["Beat.", "Cook gently."])
    rice = add_recipe("Steamed rice", 4, {"basmati-rice": 300}, ["Rinse.", "Steam."])
    add_recipe("Nan's custard", 4, {"eggs": 4, "whole-milk": 500}, [], "She never wrote the method down.")
    add_recipe("Shakshuka", 2, {"eggs": 4, "tomatoes": 500}, ["Stew the tomatoes.", "Poach the eggs in them."])
    dal.sides = [rice.id]
    plan.append(("2031-03-10", dal.id))
    orders[new_id("ord", orders)] = Order(["basmati-rice"], 1000, placed=time.monotonic() - 3600)
    application_log.append(
        "2025-01-14T06:00:02.114Z ERROR NightlyImport - Import failed\n"
        "java.lang.ArrayIndexOutOfBoundsException: Index 4 out of bounds for length 4\n"
        "\tat com.example.pantry.NightlyImport.parseRow(NightlyImport.java:67)"
    )
    application_log.append(f"{now()} INFO PantryApplication - Started")


if __name__ == "__main__":
    seed()
    app.main()
