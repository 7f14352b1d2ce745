from phonolid.cli.main import main

main()
