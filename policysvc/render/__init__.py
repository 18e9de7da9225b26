"""Reports and inventories as text, JSON, Markdown, SARIF and JUnit."""
