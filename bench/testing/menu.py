"""A menu in Textual. ink.mjs is the same in Ink."""

from textual.app import App, ComposeResult
from textual.widgets import Static


class Menu(App):
    CSS = "Static { border: solid white; }"
    BINDINGS = [("j", "move"), ("h", "hide"), ("q", "quit")]
    presses = 0
    help = "Press j to move"

    def text(self) -> str:
        items = ["Development", "Staging", "Production"]
        items[self.presses % 3] = f"[u]{items[self.presses % 3]}[/u]"
        return "\n".join(["[b]Deploy to[/b]", *items, f"Moves: {self.presses}.", self.help])

    def compose(self) -> ComposeResult:
        yield Static(self.text())

    def action_move(self) -> None:
        self.presses += 1
        self.query_one(Static).update(self.text())

    def action_hide(self) -> None:
        self.help = ""
        self.query_one(Static).update(self.text())


Menu().run()
