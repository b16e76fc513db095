"""A server of skills on FastMCP 4, on stdio. Usage: fastmcp_skills.py [SKILL_FOLDER…]"""

import sys

from fastmcp import FastMCP
from fastmcp.skills import Skill
from fastmcp.skills.provider import SkillCatalogProvider

own = [
    Skill(name="tea", description="Brews tea: black, or thé vert.", instructions="Boil the water."),
    Skill(name="washing-up", description="Washes the pot.", instructions="Rinse it."),
]
server = FastMCP("fastmcp-skills")
server.add_provider(SkillCatalogProvider([Skill.from_directory(folder) for folder in sys.argv[1:]] or own))
server.run(show_banner=False)
