//! The order of the map.

use crate::support::Fixture;

#[test]
fn risky_code_outranks_plain_code_and_tests_do_not_count() {
    let risky =
        "pub fn parse_packet(packet: &[u8]) -> u8 {\n    unsafe { *packet.as_ptr().add(packet[0] as usize) }\n}\n";
    let project = Fixture::new(&[
        ("src/colour.rs", "pub const RED: u32 = 1;\n"),
        ("src/wire.rs", risky),
        ("tests/wire.rs", risky),
    ]);
    assert_eq!(project.mapped(&[]), ["src/wire.rs", "src/colour.rs"]);
    assert_eq!(project.mapped(&["tests"]), ["tests/wire.rs"]);
}
