"""A FastMCP server with the shapes that Python type hints give."""

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from pydantic import BaseModel, Field

mcp = FastMCP("depot")


class Box(BaseModel):
    kg: float = Field(gt=0)
    inside: list["Box"] = []


@mcp.tool(annotations={"readOnlyHint": True})
def weigh(box: Box, ratio: float | None = None) -> float:
    """Weighs a box with all that it holds."""
    return (box.kg + sum(weigh(inner) for inner in box.inside)) * (ratio or 1)


@mcp.tool
def reserve(ticket: int) -> str:
    """Reserves a part for a ticket."""
    return f"réservé {ticket}"


@mcp.tool
def fail() -> str:
    """Always fails."""
    raise ToolError("out of stock")


@mcp.tool
async def confirm(ctx: Context) -> str:
    """Needs a client that can ask a person."""
    return str(await ctx.elicit("Sure?", response_type=bool))
