"""How a live command is told to stop."""

import signal
import threading

STOP_LIMIT_S = 2.8


class ProcessStop(threading.Event):
    """Once this is set, the kernel soon ends the process, whatever in it is stuck.

    That loses nothing: the log and recordings are whole at any moment.
    """

    def set(self) -> None:
        if not self.is_set():
            signal.setitimer(signal.ITIMER_REAL, STOP_LIMIT_S)
        super().set()


def stop_on_signals() -> ProcessStop:
    """A stop that Ctrl-C, SIGTERM or a closed terminal sets."""
    stop = ProcessStop()

    def ask_to_stop(*_: object) -> None:
        # On a thread of its own, as the interrupted code may hold the event's lock.
        threading.Thread(target=stop.set).start()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As nohup sets.
            signal.signal(number, ask_to_stop)
    return stop
