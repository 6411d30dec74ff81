"""`python -m scenarios` lists the stories; `python -m scenarios NAME...` replays them."""

import argparse
import sys
import tempfile
from pathlib import Path

from rich.console import Console

from scenarios.stage import obstacle, staged
from scenarios.story import Story, load_stories


def main() -> int:
    stories = load_stories()
    parser = argparse.ArgumentParser(prog="python -m scenarios", description="Replays stories offline, with real npm.")
    parser.add_argument("names", nargs="*", metavar="STORY", help="with none, the stories are listed")
    names = parser.parse_args().names
    console = Console(markup=False, highlight=False, emoji=False)
    if not names:
        width = max(map(len, stories))
        for story in stories.values():
            console.print(f"{story.name:{width}}  {story.title}")
        return 0
    if unknown := [name for name in names if name not in stories]:
        parser.error(f"there is no story {unknown[0]!r}; choose from {', '.join(stories)}")
    for name in names:
        if reason := obstacle(stories[name]):
            parser.error(f"{name}: {reason}")
    passed = [_replay(stories[name], console) for name in names]
    return 0 if all(passed) else 1


def _replay(story: Story, console: Console) -> bool:
    console.rule(story.title)
    console.print(" ".join(story.summary.split()))
    console.print(f"\n$ {story.setup}", style="bold")
    with tempfile.TemporaryDirectory(prefix="story-") as folder, staged(story, Path(folder)) as stage:
        for step in story.steps:
            console.print(f"\n# {step.say}", style="cyan")
            console.print(f"$ {step.run}", style="bold")
            if problems := stage.play(step, live=True).problems:
                console.print(f"\nNot as expected: {'; '.join(problems)}", style="bold red")
                return False
            unchanged = ", and the project is byte for byte as it was" if step.unchanged else ""
            console.print(f"\nAs expected: exit {step.exit}{unchanged}.", style="green")
    return True


if __name__ == "__main__":
    sys.exit(main())
