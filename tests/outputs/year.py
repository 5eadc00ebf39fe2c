"""A made-up year of sessions, written as a journal. The same seed gives the same year."""

import json
import random
import uuid
from datetime import datetime, timedelta, timezone

COMMANDS = ["cargo test", "git status", "git diff", "rg TODO src", "npm run build", "ls docs"]
STOPS = [
    ("git push --force origin staging", "git.force-push", "ask", 1.0),
    ("rm notes.md", "files.untracked", "ask", 0.4),
    ("git reset --hard", "files.uncommitted", "ask", 0.6),
    ("cat .env", "secret.file", "ask", 0.2),
    ("npm install", "sign.use-pnpm", "deny", 0.0),
]
CATEGORIES = ["code"] * 6 + ["bugfix", "bugfix", "review", "docs", "ideas", "tooling"]
LESSONS = {"use-uv": 0.15, "small-commits": 0.06, "read-the-error": 0.0, "always-refactor": -0.15}


def session(chance, number, time, age, project, versions):
    """`age` runs from 1 to 0 over the year, and mistakes get rarer with it."""
    common = {
        "v": 1,
        "client": chance.choice(["claude", "claude", "codex", "gemini"]),
        "session": f"session-{number}",
        "category": chance.choice(CATEGORIES),
        "project": str(project),
    }
    records = []

    def add(event, action="pass", **fields):
        nonlocal time
        time += timedelta(seconds=chance.expovariate(1 / 15))
        identity = {"id": str(uuid.UUID(int=chance.getrandbits(128))), "time": time.isoformat()}
        records.append(common | identity | {"event": event, "action": action} | fields)

    add("prompt", subject=chance.choice(["Fix the login redirect", "Add an export", "Review it"]))
    grade = chance.gauss(0.65, 0.1)
    for name, effect in LESSONS.items():
        if chance.random() < 0.3:
            shown = chance.random() < 0.5
            grade += effect * shown
            draw = {"name": name, "version": versions[name], "chance": 0.5, "shown": shown}
            add("lesson", lesson=draw)
    for call in range(chance.randint(5, 60)):
        link = {"tool": "Bash", "kind": "shell", "call": str(call)}
        link["subject"] = chance.choice(COMMANDS)
        if chance.random() < 0.004 + 0.02 * age:
            link["subject"], rule, action, yes = chance.choice(STOPS)
            finding = {"rule": rule, "action": action, "message": "This would lose something."}
            finding["evidence"] = link["subject"].split()[-1:]
            add("call", action, findings=[finding], **link)
            if chance.random() >= yes:
                continue
        else:
            add("call", **link)
        if chance.random() < 0.08:
            is_old = chance.random() < 0.15 + 0.6 * age
            cause = "linker" if is_old else "".join(chance.choices("ghjkmnpqrstvwxyz", k=8))
            link["error"] = f"error: {cause} not found"
        add("result", **link)
    if chance.random() < 0.02 + 0.15 * age:
        finding = {"rule": "context.rotate", "action": "warn", "message": "The context is full."}
        add("result", "warn", findings=[finding])
    add("grade", grade=min(1, max(0, grade)))
    return records


def write(home, checkrail):
    project, journal = home / "project", home / ".local/state/checkrail/journal"
    for name in LESSONS:
        checkrail("lessons", "new", name, "--keyword", name)
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "a", "cwd": str(project)}
    for name in LESSONS:
        checkrail("hook", "claude", stdin=json.dumps(prompt | {"prompt": name}))
    drawn = [json.loads(line).get("lesson") for line in (journal / "a.jsonl").open()]
    versions = {draw["name"]: draw["version"] for draw in drawn if draw}
    (journal / "a.jsonl").unlink()
    chance, now = random.Random(1), datetime.now(timezone.utc)
    for number in range(1200):
        age = 1 - (number + chance.random()) / 1200
        records = session(
            chance, number, now - timedelta(days=1 + 364 * age), age, project, versions
        )
        lines = "".join(json.dumps(record) + "\n" for record in records)
        (journal / f"session-{number}.jsonl").write_text(lines)
