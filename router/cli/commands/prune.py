"""`reyn prune`."""

from typing import Annotated

from router.cli import output
from router.cli.options import AsJson, ProjectDir, flag
from router.records.retention import prune
from router.scaffold import existing_project
from router.settings import Retention, load_settings

DryRun = Annotated[bool, flag("--dry-run", help="Only count what would go.")]


def run(dry_run: DryRun = False, as_json: AsJson = False, project: ProjectDir = None) -> None:
    retention = load_settings(layout := existing_project(project)).retention
    pruned = prune(layout, retention, dry_run=dry_run)
    counts = f"{pruned.event_files:,} files of events and {pruned.conversations:,} conversations"
    text = f"{'Would delete' if dry_run else 'Deleted'} {counts}."
    if retention == Retention():
        text = "Everything is kept: set retention.events_days or retention.conversations_days."
    output.show(as_json, pruned._asdict(), text)
