from turbod_worker.call import import_effects


def test_a_notice_that_two_helpers_raise_is_repeated_for_either(monkeypatch):
    warnings = {}
    monkeypatch.setattr(import_effects, "notice_stores", lambda: [warnings, {}])
    monkeypatch.setattr(import_effects, "_recorded", [])
    with import_effects.recording("first"):
        warnings["shared"] = None
        with import_effects.recording("quiet"):
            pass
    with import_effects.recording("second"):
        warnings["shared"] = None

    for file, expected in {"first": ["shared"], "second": ["shared"], "quiet": []}.items():
        warnings.clear()
        import_effects.replay({file})
        assert list(warnings) == expected
