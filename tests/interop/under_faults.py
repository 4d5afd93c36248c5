"""Kills, pauses and restarts replicas and Redis under load, and counts each side effect.

FAULT_SEED picks the order of the faults, and FAULT_ROUNDS how often each comes.
"""

import concurrent.futures
import contextlib
import http.client
import itertools
import os
import random
import signal
import time

from service import YES, ServiceTest, Session, call, eventually, failure, start_task, task_when

# What a client sees of a replica that is down, or of a call that is refused.
CUT_OFF = (OSError, http.client.HTTPException, LookupError, StopIteration, AttributeError, ValueError)


class Faults(ServiceTest):
    def test_no_side_effect_is_lost_or_repeated(self):
        seed = int(os.environ.get("FAULT_SEED", 1))
        self.ports, self.is_running = self.deploy(), True
        self.finished, self.tasks, self.losses = [], {}, 0
        chance = random.Random(seed)
        faults = [self.kill, self.pause, self.restart, self.kill_redis, self.pause_redis] * int(os.environ.get("FAULT_ROUNDS", 1))
        chance.shuffle(faults)
        works = [self.suspend, self.live, self.job, self.fragile] * 2
        with concurrent.futures.ThreadPoolExecutor(len(works)) as pool:
            clients = [pool.submit(self.keep_working, work, f"{seed}-{number}") for number, work in enumerate(works)]
            try:
                for fault in faults:
                    time.sleep(chance.uniform(1, 2))
                    fault(chance.choice(self.ports), chance.uniform(0.2, 4))
                calm = len(self.finished)
                eventually(lambda: len(self.finished) > calm + 20)
            finally:
                self.is_running = False
        for client in clients:
            client.result()
        self.check({name: task_when(self.ports[0], it, "completed", "failed")["status"] for name, it in self.tasks.items()})

    def check(self, statuses):
        effects = self.effects()
        repeated = [name for (name, _), count in effects.items() for _ in range(count - 1)]
        self.assertEqual([it for it in repeated if not it.startswith("job")], [])
        # Only the one step that is under way when its replica is lost can run again.
        self.assertTrue(all(repeated.count(it) <= self.losses for it in repeated), repeated)
        for name in self.finished:
            self.assertEqual([effects[name, it] for it in ["0", "1", "end"]], [1, 1, 1], name)
        for name, status in statuses.items():
            if name.startswith("job"):
                self.assertEqual((status, all(effects[name, it] for it in "012")), ("completed", True), name)
            elif status == "completed":
                self.assertEqual(effects[name, "end"], 1, name)
        self.assertGreater(len(statuses), 20)
        failed = list(statuses.values()).count("failed")
        print(f"{len(self.finished)} calls and {len(statuses)} tasks: {failed} tasks failed, {len(repeated)} steps ran again")

    def keep_working(self, work, seed):
        chance = random.Random(seed)
        for number in itertools.takewhile(lambda _: self.is_running, itertools.count()):
            with contextlib.suppress(*CUT_OFF):
                work(f"{work.__name__}-{seed}-{number}", lambda: chance.choice(self.ports))
            time.sleep(0.03)

    def suspend(self, name, any_port):
        reply = None
        for _ in range(3):
            reply = call(any_port(), "converse", {"name": name}, after=reply)
        self.finished += [] if failure(reply) else [name]

    def live(self, name, any_port):
        session = Session(any_port())
        stream = session.call(any_port(), "converse", name=name)
        for _ in range(2):
            if session.send(any_port(), id=stream.next()["id"], result=YES).status != 202:
                return
        self.finished += [] if failure(stream.last()) else [name]

    def job(self, name, any_port):
        self.tasks[name] = start_task(any_port(), "job", {"name": name, "ms": 100})

    def fragile(self, name, any_port):
        self.tasks[name] = start_task(any_port(), "fragile", {"name": name, "ms": 300})

    def kill(self, port, seconds):
        self.losses += 1
        self.stop(port)
        time.sleep(seconds)
        self.start(port)

    def restart(self, port, _):
        # An abandoned question would hold it up for its whole grace.
        self.replicas[port].terminate()
        time.sleep(2)
        self.kill(port, 0)

    def pause(self, port, seconds):
        self.losses += 1
        freeze(self.replicas[port], 2 + seconds)

    def kill_redis(self, _, seconds):
        self.redis.stop()
        time.sleep(seconds)
        self.redis.start()

    def pause_redis(self, _, seconds):
        freeze(self.redis.process, seconds)


def freeze(process, seconds):
    process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)
