#[inline(never)]
fn slow_helper() {
    std::thread::sleep(std::time::Duration::from_millis(100));
}

#[test]
fn total() {
    slow_helper();
}

#[test]
fn empty() {
    slow_helper();
}
