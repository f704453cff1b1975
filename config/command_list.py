"""What `telecast --help` prints. It needs no settings, so it makes no home."""

BY_PURPOSE = {
    "Install and run": {
        "setup": "Set this server up: the service, the settings and HTTPS",
        "up": "Run all of Telecast on this machine",
        "demo": "Try Telecast with sample data and a Telegram simulator",
        "migrate": "Bring the database up to this version",
    },
    "Check": {
        "doctor": "Check the install, and say how to mend what is wrong",
        "test_alert": "Send a test alert to wherever alerts go",
        "selftest": "Try each kind of request against Telegram, in a chat of yours",
    },
    "Back up and recover": {
        "backup": "Write the database, the uploads and the keys to one archive",
        "restore": "Put a backup in place of the database, the uploads and the keys",
        "restored": "Make a snapshot or a dump of your own safe to start from",
        "rotate_key": "Encrypt the stored secrets under a new key",
        "accept_signing_key": "Go on after the signing key was lost for good",
    },
    "Give access": {
        "staff": "List and invite staff, and help someone who cannot log in",
        "api_key": "Make, list, limit and revoke keys of the HTTP API",
        "createsuperuser": "Make an account that may do everything",
        "changepassword": "Set the password of an account",
    },
    "Bots and subscribers": {
        "add_bot": "Add a bot, or replace its token",
        "import_subscribers": "Add and update subscribers from a file",
        "export_subscribers": "Print a bot's subscribers as CSV or XLSX",
    },
    "Send": {
        "broadcast": "Send a text to an audience or a list",
        "schedule": "Send a text later, or repeatedly",
        "message": "Send a campaign to one person",
        "run": "Pause, resume, cancel or retry a run",
        "report": "Print a run's totals, or a row for each recipient",
    },
    "Run one part by itself": {
        "poll": "Fetch updates for the bots that use long polling",
        "watch": "Make the checks again and again, and send alerts",
        "flower": "Serve Celery's dashboard",
    },
}


def text() -> str:
    lines = ["Usage: telecast COMMAND [OPTIONS]"]
    for purpose, commands in BY_PURPOSE.items():
        lines += ["", f"{purpose}:", *(f"  {name:20}{does}" for name, does in commands.items())]
    last = "Add --help to a command for its options. --version prints the version."
    return "\n".join([*lines, "", last])
