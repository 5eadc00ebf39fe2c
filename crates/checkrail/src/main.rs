use std::process::ExitCode;

fn main() -> ExitCode {
    let args: Vec<String> =
        std::env::args_os().skip(1).take(3).map(|arg| arg.to_string_lossy().into_owned()).collect();
    // The hook runs on every tool call, so it does not pay for the argument parser.
    if let [command, client, event @ ..] = &args[..]
        && command == "hook"
        && !args.iter().any(|arg| arg.starts_with('-'))
        && let Some(client) = checkrail::clients::named(client)
    {
        checkrail::hook::run(client, event.first().map(String::as_str));
        return ExitCode::SUCCESS;
    }
    checkrail::cli::run()
}
