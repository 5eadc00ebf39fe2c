//! SQL and Mongo statements that destroy data.

use checkrail_effects::text::{among, is_exact};
use checkrail_effects::{Database, path};

use super::Judge;
use super::zone::Zone;
use crate::ownership::Owner;

impl Judge<'_> {
    pub(super) fn query(&mut self, database: &Database, text: &str) {
        let harmful = match database {
            Database::Objects => destructive_calls(text),
            _ => destructive_sql(text),
        };
        if harmful.is_empty() {
            return;
        }
        let mut file = None;
        if let Database::File(target) = database
            && !target.remote
            && is_exact(&target.path)
        {
            let lost = self.contents(&target.path);
            let matters = match self.facts.kind(&target.path) {
                _ if self.zone(&target.path) == Zone::Scratch && lost.is_empty() => false,
                Some(_) => lost.iter().any(|file| self.owner(file) > Owner::Agent),
                // Dropping from a database that is not there means we looked in the wrong place.
                None => {
                    !path::file_name(&target.path).contains("test")
                        && !text.to_uppercase().contains("CREATE TABLE")
                }
            };
            self.put_at_stake(lost);
            if !matters {
                return;
            }
            file = Some(target.path.as_str());
        }
        for statement in harmful {
            self.report.add_builtin("db.statement", self.current, file, &statement);
        }
    }
}

/// Words and punctuation in upper case. Comments go, and each quoted string becomes `'`.
fn sql_tokens(text: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let after =
            |start: usize, end: &str| rest[start..].split_once(end).map_or("", |(_, after)| after);
        let is_word = |it: char| it.is_alphanumeric() || "_.\"`".contains(it);
        let (token, next) = if rest.starts_with("--") || rest.starts_with("# ") {
            ("", after(1, "\n"))
        } else if rest.starts_with("/*") && !rest.starts_with("/*!") {
            ("", after(2, "*/"))
        } else if first == '\\' || first == '.' {
            // A client's own command takes the rest of its line.
            (";", after(1, "\n"))
        } else if first == '\'' {
            ("'", after(1, "'"))
        } else if is_word(first) {
            rest.split_at(rest.find(|it| !is_word(it)).unwrap_or(rest.len()))
        } else {
            rest.split_at(first.len_utf8())
        };
        tokens.extend((!token.is_empty()).then(|| token.to_uppercase()));
        rest = next.trim_start();
    }
    tokens
}

fn destructive_sql(text: &str) -> Vec<String> {
    let tokens = sql_tokens(text);
    let mut harmful = Vec::new();
    let mut created = std::collections::HashSet::new();
    let mut transaction_start = None;
    for statement in tokens.split(|token| token == ";") {
        let words: Vec<&str> = statement.iter().map(String::as_str).collect();
        match words[..] {
            ["BEGIN"] | ["BEGIN" | "START", "TRANSACTION", ..] => {
                transaction_start = Some(harmful.len());
            }
            ["COMMIT", ..] => transaction_start = None,
            ["ROLLBACK"] => harmful.truncate(transaction_start.take().unwrap_or(usize::MAX)),
            ["CREATE", "TABLE", name, ..] | ["CREATE", "TEMP" | "TEMPORARY", "TABLE", name, ..] => {
                created.insert(name);
            }
            ["EXPLAIN", ..] if !words.contains(&"ANALYZE") => {}
            ["CREATE" | "GRANT" | "REVOKE" | "COMMENT" | "SHOW" | "INSERT" | "MERGE", ..] => {}
            _ => {
                // A statement also starts inside `WITH … (…)`, `DO $$ BEGIN …` and `EXPLAIN ANALYZE`.
                let starts = (0..words.len()).filter(|&at| {
                    at == 0 || among(words[at - 1], "( ) BEGIN THEN LOOP ANALYZE GO")
                });
                let found = starts.take(1000).map(|at| &words[at..]).find(|words| destroys(words));
                let is_own = |words: &[&str]| {
                    !words.contains(&",")
                        && words.iter().take(5).any(|word| *word != "IF" && created.contains(word))
                };
                harmful.extend(
                    found
                        .filter(|words| !is_own(words))
                        .map(|words| words[..words.len().min(8)].join(" ")),
                );
            }
        }
    }
    harmful
}

fn destroys(words: &[&str]) -> bool {
    match words {
        ["DROP", kind, ..] => {
            among(kind, "TABLE DATABASE SCHEMA KEYSPACE OWNED TABLESPACE USER ROLE")
                || words.contains(&"CASCADE")
        }
        ["TRUNCATE", next, ..] => *next != "(",
        ["DELETE", _, ..] => affects_every_row(words),
        ["UPDATE", ..] => words.contains(&"SET") && affects_every_row(words),
        ["ALTER", "TABLE", ..] => words.windows(2).any(|pair| {
            pair[0] == "DROP"
                && !among(
                    pair[1],
                    "CONSTRAINT INDEX KEY DEFAULT NOT FOREIGN PRIMARY CHECK IDENTITY",
                )
        }),
        _ => false,
    }
}

fn affects_every_row(words: &[&str]) -> bool {
    let mut depth = 0;
    let outer: Vec<&str> = words
        .iter()
        .copied()
        .filter(|word| {
            depth += i32::from(*word == "(") - i32::from(*word == ")");
            depth == 0
        })
        .take_while(|word| *word != "RETURNING")
        .collect();
    let Some(at) = outer.iter().position(|word| *word == "WHERE") else {
        return !outer.contains(&"LIMIT");
    };
    outer[at + 1..].split(|word| *word == "OR").any(|condition| match condition {
        ["TRUE" | "1"] | ["ID", "IS", "NOT", "NULL"] | ["ID", ">", "0"] => true,
        [left, "=", right] => left == right,
        _ => false,
    })
}

fn destructive_calls(text: &str) -> Vec<String> {
    // Text inside quotes is data. Every other piece between quotes is code.
    let code: String = text.split(['"', '\'']).step_by(2).flat_map(str::split_whitespace).collect();
    let calls = [
        ".drop(", ".dropDatabase(", "{dropDatabase:", ".dropAllUsers(", ".deleteMany({})",
        ".deleteMany()", ".deleteMany({},", ".remove({})", ".updateMany({},",
        ".objects.all().delete(", ".delete_all", ".destroy_all",
    ];
    calls
        .into_iter()
        .filter(|call| code.contains(call) && !(call.ends_with("_all") && code.contains(".where(")))
        .map(|call| call.trim_matches(['.', '{', '(', ',', ':']).to_owned())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn destructive_statements_are_found_however_written() {
        for sql in [
            "select 1; /* tidy */ drop\ntable a",
            "DELETE FROM a WHERE 1 = 1",
            "UPDATE a SET b = (SELECT c FROM d WHERE e = 1)",
            "WITH gone AS (DELETE FROM a RETURNING *) SELECT 1",
            "DO $$ BEGIN TRUNCATE a; END $$",
            "EXPLAIN ANALYZE DELETE FROM a",
            "ALTER TABLE a DROP COLUMN b",
            "\\c shop\nDROP TABLE a",
        ] {
            assert_eq!(destructive_sql(sql).len(), 1, "{sql}");
        }
    }

    #[test]
    fn look_alikes_pass() {
        for sql in [
            "SELECT 'a; DROP TABLE b' -- ; DROP TABLE c",
            "SELECT TRUNCATE(1.5, 0) FROM a FOR UPDATE",
            "DELETE FROM a WHERE id IN (SELECT id FROM b)",
            "BEGIN; DELETE FROM a; ROLLBACK;",
            "CREATE TEMP TABLE t (a int); DROP TABLE t",
            "CREATE TABLE a (b int REFERENCES c (d) ON DELETE CASCADE)",
            "DROP INDEX a; ALTER TABLE a DROP CONSTRAINT b",
        ] {
            assert_eq!(destructive_sql(sql), [""; 0], "{sql}");
        }
    }
}
