import sexp_rgp
from sexp_rgp.agent.lifetime import Lifetime
from sexp_rgp.views.signals import SignalReader, labels_of

CART = """
(defworld cart
  (:lifetime (mass 2.0))
  (:state (x 0.0) (trail (list 0.0 0.0)))
  (:observations (x (* 10 x)))
  (:controls (push -1.0 1.0))
  (:step (setf trail (list x (first trail))) (incf x (/ push mass)))
  (:reward (- x))
  (:settings :max-steps 3 :episodes 2))
"""
COUNTER = """
(defvar calls 0)
(defvar mode 'cold)
(progn (incf calls) (when (> x 0) (setf mode 'warm)) (act 5.0))
"""


def test_a_row_holds_what_the_controller_saw_and_what_it_then_did():
    controller = sexp_rgp.parse(CART + COUNTER)
    lifetime = Lifetime(controller.program, controller.world, 0)
    reader = SignalReader(lifetime)
    rows = [reader.read(move) for move in lifetime.moves()]
    labels = labels_of(rows[2])
    # The episode's last step, after which the world has been reset.
    assert {labels[channel]: value for channel, value in rows[2].items()} == {
        "x": 10.0,
        "push": 1.0,
        "reward": -1.5,
        "world.x": 1.0,
        "trail[0]": 0.5,
        "trail[1]": 0.0,
        "mass": 2.0,
        "calls": 3,
        "mode": "warm",
    }
