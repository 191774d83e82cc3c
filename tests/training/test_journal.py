from lineament.training.journal import Journal


def test_a_step_is_done_again_only_if_what_it_depends_on_has_changed(tmp_path):
    def run(settings):
        journal, done = Journal(False), []
        with journal.running(2, tmp_path / "checkpoint", "data"):
            journal.step("stage", 1, lambda _: done.append("stage"))
            journal.depend_on(settings)
            journal.step("scanner", 1, lambda _: done.append("scanner"))
        return done

    assert [run(1), run(1), run(2)] == [["stage", "scanner"], [], ["scanner"]]
