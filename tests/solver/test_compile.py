import warp as wp

from steel.solver.compile import quiet


def test_overlapping_spells_of_quiet_leave_warps_log_level_as_it_was():
    with wp.ScopedLogLevel(wp.LOG_INFO):
        first, second = quiet(), quiet()  # as two threads would use them
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert wp.config.log_level == wp.LOG_WARNING
        second.__exit__(None, None, None)
        assert wp.config.log_level == wp.LOG_INFO
