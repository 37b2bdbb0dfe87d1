fn main() -> std::process::ExitCode {
    pghaul::cli::main()
}
