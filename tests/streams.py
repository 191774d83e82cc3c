"""Work for other processes, which cannot import a test's own module."""

import os
import time


def count_up(item, send):
    count, wait_for, announce = item
    if count < 0:
        os._exit(1)
    while wait_for and not wait_for.exists():
        time.sleep(0.01)
    for number in range(count):
        send(number)
    if announce:
        announce.touch()
