//! A checker that cannot fail would prove nothing.

#[test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
fn the_checker_catches_deliberate_defects_with_postgres_redis_and_kafka() {
    let defects = ["lost-claims", "forgotten-keys", "unspent-coupons"].map(|defect| format!("--defect={defect}"));
    let mut chaos = std::process::Command::new(env!("CARGO_BIN_EXE_couponry-chaos"));

    let output = chaos.args(["--seed=2", "--minutes=0.4"]).args(defects).output().expect("it runs");

    let printed = String::from_utf8_lossy(&output.stdout);
    assert_eq!(output.status.code(), Some(1), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    for rule in ["Lost", "MadeTwice", "SpentTwice"] {
        assert!(printed.contains(&format!("BROKEN {rule}:")), "{rule}: {printed}");
    }
}
