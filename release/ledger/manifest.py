from gateway.messages import Message
from gateway.policies import Comparison, Exempt, NoteKind, ReplayStep, Stage, Why
from release.ledger import journalling, reconciling
from release.ledger.models import Allowance, Budget, Charge, Entry, FurtherVersion, Population

MANIFEST = [
    NoteKind(
        "charged", journalling.replay, [Budget, Population, Charge, FurtherVersion, Entry], is_charge=True
    ),
    NoteKind("allowed", journalling.replay_allowance, [Allowance]),
    ReplayStep(Stage.WRITE_OFF, lambda _: journalling.write_off_all()),
    Comparison(Message("Budget"), reconciling.budgets, [Budget]),
    Comparison(Message("Charge"), reconciling.entries, [Entry]),
    Comparison(Message("Charge"), reconciling.charges, [Charge]),
    Comparison(Message("Result"), reconciling.results, []),
    Exempt(Population, Allowance, FurtherVersion, reconciliation=Why.NO_RESULT),
    Exempt(
        Budget,
        Population,
        Allowance,
        Charge,
        FurtherVersion,
        Entry,
        erasure=Why.NO_SUBJECT,
        retention="Privacy loss is summed for life.",
    ),
]
