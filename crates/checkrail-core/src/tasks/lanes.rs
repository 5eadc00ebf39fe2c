//! Tier 3: the kinds of self-improvement that are always open.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Lane {
    Ideas,
    Tooling,
    Maintenance,
    Reading,
    Writing,
    LessonHygiene,
    FrictionAnalysis,
}

impl Lane {
    pub const ALL: [Self; 7] = [
        Self::Ideas,
        Self::Tooling,
        Self::Maintenance,
        Self::Reading,
        Self::Writing,
        Self::LessonHygiene,
        Self::FrictionAnalysis,
    ];

    /// Also the category of its sessions.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ideas => "ideas",
            Self::Tooling => "tooling",
            Self::Maintenance => "maintenance",
            Self::Reading => "reading",
            Self::Writing => "writing",
            Self::LessonHygiene => "lesson-hygiene",
            Self::FrictionAnalysis => "friction-analysis",
        }
    }

    pub fn id(self) -> String {
        format!("lane:{}", self.name())
    }

    /// What to do in one session of it.
    pub fn brief(self) -> &'static str {
        match self {
            Self::Ideas => {
                "Add ideas to the idea backlog, each scored from 1 to 5 for impact, feasibility and alignment"
            }
            Self::Tooling => "Turn one repeated mistake or manual step into a check or a script",
            Self::Maintenance => "Tidy the task list, the dependencies or the failing checks",
            Self::Reading => {
                "Read up on one dependency or subject that the open tasks rely on, and note what matters"
            }
            Self::Writing => "Bring one document up to date with recent work",
            Self::LessonHygiene => "Mend or retire the lessons that do not fire when they should",
            Self::FrictionAnalysis => {
                "Find what slowed recent sessions down, and write a task to remove it"
            }
        }
    }
}
