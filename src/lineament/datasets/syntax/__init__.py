"""Text, tables and XML, read with limits and with line numbers for messages."""
