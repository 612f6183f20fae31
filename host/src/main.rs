fn main() -> std::process::ExitCode {
    peapod_host::cli::main()
}
