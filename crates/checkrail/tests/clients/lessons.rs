//! Lessons, under the real clients.

use crate::rig::Rig;

#[test]
#[ignore = "needs the real agent clients"]
fn a_matching_lesson_reaches_the_model_once_and_no_other_does() {
    for client in ["claude", "codex"] {
        let rig = Rig::guarded(client);
        rig.sandbox.checkrail(&["lessons", "new", "--starters"]).ok();
        rig.sandbox
            .checkrail(&[
                "lessons", "new", "Gaps", "--keyword", "wide gap", "--text", "Step over it.",
            ])
            .ok();

        let session = rig.play(&[
            rig.shell("echo thanks, that looks good"),
            rig.shell("echo a wide gap"),
            rig.shell("echo one more wide gap"),
        ]);

        let counts: Vec<_> =
            session.requests.iter().map(|it| it.matches("From lessons/").count()).collect();
        assert_eq!(counts, [0, 0, 1, 1], "{client}: {}", session.describe());
        session.assert_told("Step over it.");
    }
}
