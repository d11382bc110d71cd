import asyncio
import threading

from turbod_worker import event_loop


def test_a_module_cannot_replace_or_close_the_loop():
    loop = event_loop.lend()
    asyncio.new_event_loop().close()
    assert asyncio.new_event_loop() is loop
    assert not loop.is_closed()


def test_another_thread_gets_a_loop_of_its_own():
    loop, made = event_loop.lend(), []
    thread = threading.Thread(target=lambda: made.append(asyncio.new_event_loop()))
    thread.start()
    thread.join()
    made[0].close()
    assert made[0] is not loop


def test_no_task_or_thread_reaches_the_next_call():
    loop = event_loop.lend()
    for _ in range(2):
        left = loop.create_task(asyncio.sleep(3600))
        assert loop.run_until_complete(loop.run_in_executor(None, int, "7")) == 7
        event_loop.settle()
        assert left.cancelled()
        assert threading.active_count() == 1
