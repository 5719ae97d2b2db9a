from tests.release.world import RELEASE, TARGET, git, text


def states(rows):
    return {pr: row["state"] for pr, row in rows.items()}


def test_each_signal_finds_its_backport(world, audit):
    picked = world.squash(1, "One")
    for number in (2, 3, 4, 5):
        world.squash(number, f"Number {number}")
    world.squash(6, "Six", {"app.txt": text(l5="six")})
    world.squash(7, "[api] Fix the Guide.", {"docs/guide.txt": text(l1="Guide", l9="seven")})
    world.squash(8, "Never backported")
    world.backport(f"Something\n\n(cherry picked from commit {picked[:12]})", {"a": "1\n", "app.txt": text(l7="x")})
    world.backport("Reworded (#2) (#51)", {"b": "2\n"})
    world.backport("Automated cherry pick of #3: Number 3 #4: Number 4 (#52)", {"c": "3\n"})
    world.backport("Another title (#53)", {"fix5.txt": "fix 5\n"})
    world.backport("Other context (#54)", {"app.txt": text(l5="six", l7="x")})
    world.backport(f"[{RELEASE}] fix the guide (#55)", {"docs/guide.txt": text(l1="Guide", l9="adapted")})
    rows = audit()
    signals = ["cherry picked", "names #2", "names #3", "names #4", "same patch", "same lines", "same title"]
    assert [signal in rows[pr]["evidence"] for pr, signal in enumerate(signals, 1)] == [True] * 7
    assert states(rows) == dict.fromkeys(range(1, 8), "present") | {8: "missing"}


def test_a_backports_own_number_and_mentions_prove_nothing(world, audit):
    world.squash(1, "One")
    world.squash(2, "Follow up to one (#1)")
    world.backport("Follow up to one (#1) (#50)", {"fix2.txt": "fix 2\n"})
    world.backport("Work around #1 (#51)", {"a": "a\n"})
    world.backport("Unrelated (#1)", {"b": "b\n"})
    assert states(audit()) == {1: "missing", 2: "present"}


def test_a_repeated_title_stands_for_one_pr_only(world, audit):
    world.squash(1, "Fix flaky test", {"app.txt": text(l5="one")})
    world.squash(2, "Fix flaky test", {"app.txt": text(l5="one", l15="two\nmore")})
    world.squash(3, "Update the guide", {"docs/guide.txt": text(l1="Guide", l5="three")})
    world.backport("Fix flaky test (#50)", {"app.txt": text(l15="two\nadapted")})
    world.backport("Update the guide (#51)", {"docs/guide.txt": text(l1="Guide", l25="else")})
    rows = audit()
    assert states(rows) == {1: "missing", 2: "present", 3: "missing"}
    assert "same title but is another change" in rows[3]["evidence"]


def test_the_same_line_in_another_place_is_another_change(world, audit):
    world.squash(1, "Guard five", {"app.txt": text(l5="line 5\nreturn")})
    world.backport("Guard twenty (#50)", {"app.txt": text(l20="line 20\nreturn")})
    assert states(audit()) == {1: "missing"}


def test_reverts_are_found_by_id_number_title_or_patch(world, audit):
    originals = {number: world.squash(number, f"Add {number}") for number in range(1, 7)}
    copies = {n: world.backport(f"Add {n} (#5{n})", {f"fix{n}.txt": f"fix {n}\n"}) for n in originals}
    messages = [
        f"Undo\n\nThis reverts commit {copies[1]}.",
        f"Undo\n\nThis reverts commit {originals[2]}.",
        'Revert "Add 3 (#53)" (#63)',
        f'[{RELEASE}] Revert "Add 4" (#64)',
    ]
    for number, message in enumerate(messages, 1):
        world.backport(message, {f"fix{number}.txt": None, "log": f"{number}\n"})
    world.backport("Drop the fifth", {"fix5.txt": None})
    assert states(audit()) == dict.fromkeys(range(1, 6), "reverted") | {6: "present"}


def test_a_reverted_revert_and_a_second_backport_bring_a_pr_back(world, audit):
    for number in (1, 2):
        world.squash(number, f"Add {number}")
        copy = world.backport(f"Add {number} (#5{number})", {f"fix{number}.txt": f"fix {number}\n"})
        revert = world.backport(f"Undo\n\nThis reverts commit {copy}.", {f"fix{number}.txt": None})
    world.backport(f"Redo\n\nThis reverts commit {revert}.", {"fix2.txt": "better\n"})
    world.backport("Again (#1) (#60)", {"fix1.txt": "better\n"})
    assert states(audit()) == {1: "present", 2: "present"}


def test_a_backported_revert_is_present_and_its_target_reverted(world, audit):
    original = world.squash(1, "Add one")
    world.squash(2, 'Revert "Add one (#1)"', {"fix1.txt": None}, message=f"This reverts commit {original}.")
    world.backport("Add one (#50)", {"fix1.txt": "fix 1\n"})
    world.backport('Revert "Add one (#1)" (#51)', {"fix1.txt": None})
    assert states(audit()) == {1: "reverted", 2: "present"}


def test_a_merged_pr_is_present_once_all_its_commits_are(world, audit):
    world.merge(1, "Both", [("First", {"a": "a\n"}), ("Second", {"b": "b\n"})])
    world.merge(2, "Half", [("Third", {"c": "c\n"}), ("Fourth", {"d": "d\n"})])
    commits = [("First", {"a": "a\n"}), ("Second", {"b": "b\n"}), ("Third", {"c": "c\n"})]
    merge, _ = world.merge(50, "Backports", commits, into=RELEASE)
    rows = audit()
    assert states(rows) == {1: "present", 2: "missing"}
    assert "only 1 of its 2 commits" in rows[2]["evidence"]
    world.backport(f"Undo\n\nThis reverts commit {merge}.", dict.fromkeys("abc"))
    assert audit()[1]["state"] == "reverted"


def test_trial_picks_tell_clean_from_conflicting_and_leave_no_objects(world, audit):
    world.conflict()
    world.backport("Catch up", {"fix4.txt": "fix 4\n", "more": "x\n"})
    world.git("fetch", "upstream")
    objects = world.git("count-objects")
    rows = audit()
    assert {pr: row["trial"] for pr, row in rows.items()} == {1: "clean", 2: "clean", 3: "conflict", 4: "empty"}
    assert rows[3]["conflicts"] == ["app.txt"]
    assert world.git("count-objects") == objects
    assert audit("--no-trial")[3]["trial"] is None


def test_filters_narrow_the_list(world, audit, monkeypatch):
    world.install_gh()
    world.squash(1, "Fix the guide", {"docs/guide.txt": "new\n"}, labels=["kind/bug"])
    world.squash(2, "Fix the app", labels=["kind/feature"])
    world.commit("main", "Pushed directly", {"direct": "x\n"})
    assert list(audit()) == [1, 2]
    assert list(audit("--state=missing", "--label=kind/bug")) == [1, None]
    assert list(audit("--commits")) == [1, 2, None]
    assert list(audit("--path=docs")) == list(audit("--label=kind/bug")) == [1]
    assert list(audit("--path=fix*.txt")) == list(audit("--title=APP$")) == [2]
    assert audit("--state=present") == {}
    monkeypatch.chdir(world.clone / "docs")
    assert list(audit("--path=guide.txt")) == [1]


def test_the_table_ends_in_totals_and_progress_goes_to_stderr(world, run):
    world.conflict()
    world.backport("Add one (#50)", {"fix1.txt": "fix 1\n"})
    result = run("audit", TARGET)
    assert "missing   #3 Fix line five  <- conflicts in app.txt" in result.out
    assert result.out.endswith("1 present, 3 missing, 0 reverted\n")
    assert "Matching by patch" in result.err


def test_a_shallow_clone_is_told_how_to_deepen(world, run, monkeypatch):
    world.conflict()
    git(world.root, "clone", "--depth=1", "--origin=upstream", world.upstream.as_uri(), "shallow")
    monkeypatch.chdir(world.root / "shallow")
    assert "git fetch --unshallow" in run("audit", TARGET).err


def test_backports_stay_present_after_the_branch_is_merged_back_into_main(world, audit):
    world.squash(1, "Add one")
    copy = world.backport("Reworded (#50)", {"fix1.txt": "fix 1\n"})
    world.commit("main", f"Merge branch '{RELEASE}'", parents=["refs/heads/main^0", copy])
    assert states(audit()) == {1: "present"}
