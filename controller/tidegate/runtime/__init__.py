"""The asyncio program: feeds events in and carries writes out."""
