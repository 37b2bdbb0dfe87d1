//! Each cloud's conventions. The test's own server also plays the metadata services.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use crate::packing::{one, table};
use crate::store::{Reply, Store};
use crate::support::{Db, Run};

fn with_object() -> (Db, Store) {
    let store = Store::start();
    store.put("a.csv", one(1));
    (table(), store)
}

#[track_caller]
fn signs_with(store: &Store, run: Run, expected: &[&str]) {
    run.run().succeeds();
    let requests = store.take_requests();
    let last = format!("{:?}", requests.last().unwrap());
    assert!(expected.iter().all(|part| last.contains(part)), "{last}");
}

#[test]
fn aws_variables_win_over_profiles_which_give_keys_region_and_endpoint() {
    let (db, store) = with_object();
    let keys = "[default]\naws_access_key_id=FIRST\naws_secret_access_key=s\n\
                [work]\naws_access_key_id = SECOND\naws_secret_access_key = s\naws_session_token = a/b+c==\n";
    db.file(".aws/credentials", keys);
    let nested = "s3 =\n  max_concurrent_requests = 5";
    db.file(
        ".aws/config",
        format!("# mine\n[profile work]\n{nested}\nregion = eu-west-3\nendpoint_url = {}\n", store.url),
    );
    let load = || store.pghaul(&db, "load s3://b/a.csv -t t");
    signs_with(&store, load().env("AWS_ACCESS_KEY_ID", ""), &["Credential=FIRST/", "/us-east-1/"]);
    let work = || load().env("AWS_PROFILE", "work");
    signs_with(
        &store,
        work().env_remove("AWS_ENDPOINT_URL"),
        &["Credential=SECOND/", "/eu-west-3/", "a/b+c=="],
    );
    let variables = work().env("AWS_ACCESS_KEY_ID", "THIRD").env("AWS_SECRET_ACCESS_KEY", "s");
    signs_with(&store, variables.env("AWS_REGION", "sa-east-1"), &["Credential=THIRD/", "/sa-east-1/"]);
    load().env("AWS_PROFILE", "play").run().exits(1).says("the AWS profile play does not exist");
    load().arg("--anonymous").run().succeeds();
    assert!(store.take_requests().iter().all(|request| request.header("authorization").is_empty()));
}

#[test]
fn a_line_end_after_a_key_is_no_part_of_it() {
    let (db, store) = with_object();
    let load = store.pghaul(&db, "load s3://b/a.csv -t t").env("AWS_ACCESS_KEY_ID", "FILED\n");
    signs_with(&store, load.env("AWS_SECRET_ACCESS_KEY", "s\n"), &["Credential=FILED/"]);
}

#[test]
fn a_profile_may_get_its_credentials_from_a_program() {
    let (db, store) = with_object();
    let printed = r#"{"Version":1,"AccessKeyId":"KEY'$(wc -l <runs | tr -d ' ')'","SecretAccessKey":"s","Expiration":"2020-01-01T00:00:00Z"}"#;
    let program = db.file("bin/aws", format!("#!/bin/sh\necho \"$*\" >>runs\necho '{printed}'\n"));
    set_permissions(&program, Permissions::from_mode(0o700)).unwrap();
    let profiles = "[default]\ncredential_process = bin/aws 'two words'\n[profile sso]\nsso_session = x\n\
                    [profile broken]\ncredential_process = echo hunter2\n";
    db.file(".aws/config", profiles);
    let load = || store.pghaul(&db, "load s3://b/a.csv -t t");
    // What it prints has expired, so each request runs it again.
    signs_with(&store, load(), &["Credential=KEY3/"]);
    let path = format!("{}:/usr/bin:/bin", program.parent().unwrap().display());
    signs_with(&store, load().env("AWS_PROFILE", "sso").env("PATH", path), &["Credential=KEY6/"]);
    assert!(
        db.folder.read("runs").ends_with("configure export-credentials --format process --profile sso\n")
    );
    load()
        .env("AWS_PROFILE", "broken")
        .run()
        .exits(1)
        .says("did not print credentials")
        .never_says("hunter2");
}

#[test]
fn the_instance_is_asked_last_and_never_if_that_is_disabled() {
    let (db, store) = with_object();
    store.behave(|store, request| match request.path.strip_prefix("/latest/") {
        Some("api/token") => Reply::new(200, "token"),
        Some("meta-data/iam/security-credentials/") => Reply::new(200, "role"),
        Some(_) => Reply::new(
            200,
            r#"{"AccessKeyId":"ROLE","SecretAccessKey":"s","Token":"t","Expiration":"2200-01-01T00:00:00Z"}"#,
        ),
        None => store.answer(request),
    });
    let load = || store.pghaul(&db, "load s3://b/a.csv -t t");
    let on_instance = || load().env("AWS_METADATA_ENDPOINT", &store.url);
    signs_with(&store, on_instance(), &["Credential=ROLE/"]);
    on_instance().env("AWS_EC2_METADATA_DISABLED", "true").run().exits(1).says("found no AWS credentials");
    load().run().exits(1).says("found no AWS credentials").says("--anonymous");
    assert!(store.take_requests().is_empty());
}

#[test]
fn an_error_page_that_repeats_the_token_is_not_shown() {
    let (db, store) = with_object();
    store.behave(|_, request| {
        let page = format!("<Error><Code>SignatureDoesNotMatch</Code><CanonicalRequest>{request:?}</CanonicalRequest></Error>");
        Reply::new(403, page)
    });
    let run = store.pghaul(&db, "load s3://b/a.csv -t t -v --json").env("AWS_SESSION_TOKEN", "hunter2");
    let run = run.env("AWS_ACCESS_KEY_ID", "KEY").env("AWS_SECRET_ACCESS_KEY", "hunter2");
    run.run().exits(1).says("other credentials").never_says("hunter2");
}

#[test]
fn gcs_takes_a_token_or_the_instances_account() {
    let (db, store) = with_object();
    store.behave(|store, request| match request.path.starts_with("/computeMetadata/") {
        true => Reply::new(200, r#"{"access_token":"of-instance","expires_in":3600}"#),
        false => store.answer(request),
    });
    let load = || store.pghaul(&db, "load gs://b/a.csv -t t");
    signs_with(&store, load().env("GOOGLE_BEARER_TOKEN", "given"), &["Bearer given"]);
    signs_with(
        &store,
        load().env("GCE_METADATA_HOST", &store.url["http://".len()..]),
        &["Bearer of-instance"],
    );
    load().run().exits(1).says("found no usable Google Cloud credentials").says("--anonymous");
    let broken = || load().env("GOOGLE_APPLICATION_CREDENTIALS", db.file("key.json", "{}"));
    broken().run().exits(1).says("found no usable Google Cloud credentials");
    broken().arg("--anonymous").run().succeeds();
}
