from fieldkit_mcp.cli import main

main()
