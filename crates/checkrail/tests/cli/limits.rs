//! Limits on calls and errors.

use serde_json::json;

use crate::support::{Agent, Sandbox};

fn with(file: &str, text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(file, text);
    sandbox
}

/// How many of `count` different calls get through.
fn passed(agent: &Agent, count: usize) -> usize {
    (0..count)
        .filter(|_| !agent.succeed(&format!("touch f{}", agent.calls.get())).0.stops())
        .count()
}

#[test]
fn no_limit_is_on_by_default() {
    assert_eq!(passed(&Agent::start(&Sandbox::new()), 60), 60);
}

#[test]
fn a_prompt_resets_the_iteration_and_only_a_yes_resets_the_session() {
    let files = [
        ("GUARDRAILS.md", "- Max 3 tool calls per iteration\n- **Max 5 tool calls per session**\n"),
        ("checkrail.toml", "[limits]\ncalls_per_iteration = 3\ncalls_per_session = 5\n"),
    ];
    for (file, text) in files {
        let sandbox = with(file, text);
        let agent = Agent::start(&sandbox);
        assert_eq!(passed(&agent, 5), 3);
        agent.prompt();
        assert_eq!(passed(&agent, 3), 2);
        agent.prompt();
        assert!(agent.approved("true").text.contains("5 tool calls per session"));
        assert_eq!(passed(&agent, 3), 2);
    }
}

#[test]
fn the_count_is_exact_under_parallel_calls() {
    let sandbox = with("checkrail.toml", "[limits]\ncalls_per_iteration = 10\n");
    Agent::start(&sandbox);
    let through = std::thread::scope(|scope| {
        let call = |number| {
            let agent = Agent::midway(&sandbox, "session");
            agent.calls.set(number);
            !agent.attempt(&format!("touch {number}")).stops()
        };
        let threads: Vec<_> = (0..32).map(|number| scope.spawn(move || call(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).filter(|passed| *passed).count()
    });
    assert_eq!(through, 10);
}

#[test]
fn one_command_is_counted_each_time_it_would_run() {
    let sandbox = with(
        "GUARDRAILS.md",
        "## SIGN #1\n**Instruction:** It costs money.\n**Enforce:** limit 3 command `stripe` per iteration\n",
    );
    let agent = Agent::start(&sandbox);
    assert!(
        agent
            .succeed("for id in a b c d; do stripe get $id; done")
            .0
            .text
            .contains("It costs money.")
    );
    assert!(!agent.succeed("stripe get a && stripe get b").0.stops() && passed(&agent, 5) == 5);
    assert_eq!(
        ["stripe get c", "stripe get d"].map(|command| agent.succeed(command).0.stops()),
        [false, true]
    );
}

#[test]
fn errors_in_a_row_from_one_tool_stop_that_tool() {
    let sandbox =
        with("checkrail.toml", "[[limit]]\ntool = \"mcp__pay__*\"\nerrors_in_a_row = 2\n");
    let agent = Agent::start(&sandbox);
    let charge = |name: &str, code| {
        agent.pretend("mcp__pay__charge", json!({"who": name}), code, name).0.stops()
    };
    assert_eq!(
        [
            charge("anna", 1),
            charge("bert", 0),
            charge("carl", 1),
            charge("dora", 1),
            charge("emil", 0)
        ],
        [false, false, false, false, true]
    );
    assert_eq!(passed(&agent, 1), 1);
}

#[test]
fn a_limit_whose_scope_is_prose_is_not_enforced_and_lint_says_so() {
    let limit = "Max 2 calls per iteration";
    for (text, is_enforced) in [
        (format!("## SIGN #1\n**Trigger:** External API calls\n**Instruction:** {limit}\n"), false),
        (
            format!("## SIGN #1\n**Trigger:** Deploying\n**Instruction:** Go slowly.\n- {limit}\n"),
            false,
        ),
        (format!("## External APIs\n- {limit}\n"), false),
        (format!("When calling Stripe:\n- {limit}\n"), false),
        (format!("{limit} when deploying\n"), false),
        (format!("{limit} (Stripe API)\n"), false),
        (format!("## SIGN #1\n**Trigger:** Every tool call\n**Instruction:** {limit}\n"), true),
        (format!("# Orders API\n## Rate limits\n- {limit}\n"), true),
    ] {
        let sandbox = with("GUARDRAILS.md", &text);
        assert_eq!(passed(&Agent::start(&sandbox), 3), if is_enforced { 2 } else { 3 }, "{text}");
        let lint = sandbox.checkrail(&["sign", "lint"]).stdout;
        assert_eq!(lint.contains("`Enforce: limit` line"), !is_enforced, "{lint}");
    }
}
