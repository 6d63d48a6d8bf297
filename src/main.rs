fn main() -> std::process::ExitCode {
    bugs::cli::main()
}
