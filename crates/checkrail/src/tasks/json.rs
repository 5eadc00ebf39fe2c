//! A piece of work in gptodo's JSON, with checkrail's own keys after its.

use checkrail_core::tasks::Task;
use checkrail_core::tasks::select::{Candidate, tier_of};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::tasks::Desk;

pub fn task(desk: &Desk, task: &Task, reasons: &[String]) -> Value {
    let local = |time: Timestamp| {
        desk.now.time_zone().to_datetime(time).strftime("%Y-%m-%dT%H:%M:%S").to_string()
    };
    let modified = desk.files.get(&task.id).map_or(task.created, |file| file.modified);
    json!({
        "id": task.id,
        "name": task.id,
        "state": task.state.name(),
        "priority": task.priority_name(),
        "created": local(task.created),
        "modified": local(modified),
        "tags": task.list("tags"),
        "requires": task.requires,
        "related": task.list("related"),
        "parent": task.text("parent"),
        "discovered_from": task.list("discovered-from"),
        "depends": task.list("depends"),
        "subtasks": {"completed": task.subtasks.0, "total": task.subtasks.1},
        "has_issues": task.problems.iter().any(|problem| problem.is_error),
        "wait": task.text("wait"),
        "recur": task.text("recur"),
        "parallelizable": task.front["parallelizable"] == true,
        "isolation": task.text("isolation"),
        "worktree_path": task.text("worktree_path"),
        "assigned_to": task.text("assigned_to"),
        "assigned_at": task.text("assigned_at"),
        "lock_timeout_hours": task.front["lock_timeout_hours"],
        "spawned_from": task.text("spawned_from"),
        "spawned_tasks": task.list("spawned_tasks"),
        "coordination_mode": task.text("coordination_mode"),
        "pool": if task.is_frontier { "frontier" } else { "general" },
        "title": task.title,
        "path": desk.file_of(&task.id).map(|file| desk.workspace.show(&file)),
        "size": task.text("size"),
        "tier": tier_of(task),
        "category": task.category,
        "reasons": reasons,
    })
}

/// An idea or a lane has every key that a task has.
pub fn candidate(desk: &Desk, candidate: &Candidate) -> Value {
    if let Some(at) = candidate.task {
        return task(desk, &desk.board.tasks[at], &candidate.reasons);
    }
    let Candidate { id, title, category, .. } = candidate.clone();
    let made_up = Task { id, title, category, created: desk.now.timestamp(), ..Task::default() };
    let mut described = task(desk, &made_up, &candidate.reasons);
    described["tier"] = candidate.tier.into();
    described["leads"] = json!(candidate.leads);
    described
}
