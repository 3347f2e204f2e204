"""The review page: it lists, plays and edits the episodes of a folder, and audits the judge."""
