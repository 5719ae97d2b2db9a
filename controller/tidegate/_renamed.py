"""Keeps the Python names of release 0.1.0 working. Nothing in the project uses them.

Each row of the table reads `old -> new`, without the leading `tidegate.`:

    a.old -> a.new a.other              a module; each name comes from the first of these that has it
    a.old:Name -> a.new:Better          a name in a module, whether or not that module still exists
    a.new:Better.member -> better       a member of today's class; the right side may be a path such as `x.y`
    a.new:Better.member -> a.new:func   the same, served by a function or property that takes the instance
    a.new:func(old) -> new              a parameter of a function, method or class

A parameter's row goes under the callable's old name if it has one, and then today's callers pay nothing for it.
What no row can express is written out in `_adapters/`, and a row points there.

An import hook serves the table. It touches only the modules that are named on the left, and looks up the right side
when the old name is used.
"""

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from operator import attrgetter
from types import ModuleType
from typing import Any

TABLE = """
# api
api.process_settings -> api.settings


# scheduling
scheduling.books -> scheduling.cache
scheduling.books:Books -> scheduling.cache:Cache
scheduling.claims:Claim -> scheduling.cache:Nomination
scheduling.claims:Claim(plan) -> assignment
scheduling.claims:Claims -> scheduling.cache:Nominations
scheduling.claims:grant_for -> _adapters.scheduling:grant_for
scheduling.cache:Cache.entries -> workloads
scheduling.cache:Cache.claims -> nominations
scheduling.cache:Cache.favoured_in -> preemptors_in
scheduling.cache:Cache.give_way -> _adapters.scheduling:give_way
scheduling.cache:Nomination.plan -> assignment
scheduling.cache:Nominations.favoured -> preemptors
scheduling.cache:Nominations.has_contestable -> has_tentative
scheduling.cache:Nominations.open -> add
scheduling.cache:Nominations.open(plan) -> assignment
scheduling.cache:Nominations.update -> refresh
scheduling.cache:Nominations.update(claim) -> nomination
scheduling.cycle:STORM -> _adapters.scheduling:STORM
scheduling.cycle:Cycle(books) -> cache
scheduling.decisions -> scheduling.model
scheduling.decisions:GiveWay -> scheduling.model:Preempt
scheduling.decisions:PreemptionReason -> scheduling.model:Reason
scheduling.demand -> scheduling.model
scheduling.demand:Slot -> scheduling.model:FlavorResource
scheduling.entry -> scheduling.model
scheduling.entry:Entry -> scheduling.model:WorkloadInfo
scheduling.model:WorkloadInfo.place_in_line -> queue_order
scheduling.model:WorkloadInfo.place_as_victim -> victim_order
scheduling.explain:explain -> scheduling.explain:wait_of
scheduling.explain:explain(books) -> cache
scheduling.feuds:Feuds -> scheduling.preemption.history:PreemptionHistory
scheduling.forest -> scheduling.hierarchy
scheduling.growth:next_growth -> scheduling.growth:first_growth
scheduling.growth:next_growth(kin) -> group
scheduling.heads:find_head -> scheduling.heads:next_head
scheduling.heads:find_head(claims) -> nominations
scheduling.heads:claimant_ahead -> _adapters.scheduling:claimant_ahead
scheduling.heads:set_aside -> _adapters.scheduling:set_aside
scheduling.options -> scheduling.flavors
scheduling.options:Menu -> scheduling.flavors:EligibleFlavors
scheduling.options:menu_for -> scheduling.flavors:eligible_flavors
scheduling.order:Standing -> scheduling.order:BranchShares
scheduling.order:BranchShares.shares -> _adapters.scheduling:shares
scheduling.order:Turn -> scheduling.order:SortKey
scheduling.order:Turn(standing) -> shares
scheduling.order:Turn(place_in_line) -> queue_order
scheduling.order:SortKey.standing -> shares
scheduling.order:SortKey.place_in_line -> queue_order
scheduling.order:turn_of -> scheduling.order:sort_key
scheduling.planner -> scheduling.assign
scheduling.planner:Fit -> scheduling.assign:Fit
scheduling.planner:Fit(takes) -> targets
scheduling.planner:Plan -> scheduling.assign:Assignment
scheduling.planner:Planner -> scheduling.assign:FlavorAssigner
scheduling.assign:Fit.takes -> targets
scheduling.assign:Mode.AFTER_GIVING_WAY -> PREEMPT
scheduling.queue:Line -> scheduling.queue:EquivalenceClass
scheduling.queue:Tree -> scheduling.queue:CohortTree
scheduling.queue:Kin -> scheduling.queue:GrowthGroup
scheduling.queue:EquivalenceClass.place -> queue_order
scheduling.queue:EquivalenceClass.blocked_at -> inadmissible_at
scheduling.queue:CohortTree.feuds -> history
scheduling.queue:CohortTree.kin -> growth_groups
scheduling.queue:CohortTree.memo -> bounds
scheduling.queue:Queue.lines -> pending
scheduling.queue:Queue.debtors -> with_loans
scheduling.queue:Queue.needs_of -> least_needs
scheduling.queue:Queue.needs_of(line) -> alike
scheduling.queue:Queue.line_of -> class_of
scheduling.queue:Queue.menu -> flavors_for
scheduling.quota:Node -> scheduling.quota:QuotaNode
scheduling.quota:QuotaNode.adopt -> add_child
scheduling.quota:QuotaNode.book -> add_usage
scheduling.quota:QuotaNode.work_out_limits -> compute_limits
scheduling.rules -> scheduling.model
scheduling.rules:Group -> scheduling.model:FlavorGroup
scheduling.scheduler:Scheduler.books -> _cache
scheduling.scheduler:Scheduler.favour -> mark_preemptor
scheduling.survey:survey -> scheduling.preemption.bounds:bounds_of
scheduling.survey:place_as_victim -> scheduling.preemption.bounds:victim_order
scheduling.survey:Survey -> scheduling.preemption.bounds:Bounds
scheduling.preemption.bounds:Bounds.reach -> max_obtainable
scheduling.trial:Warrant -> scheduling.preemption.policy:Allowed
scheduling.trial:Take -> scheduling.preemption.search:Target
scheduling.trial:Trial -> scheduling.preemption.search:PreemptionSimulation
scheduling.preemption.search:PreemptionSimulation.left -> count
scheduling.preemption.search:PreemptionSimulation.take -> cut
scheduling.preemption.search:PreemptionSimulation.take(warrant) -> allowed
scheduling.preemption.search:PreemptionSimulation.hand_back -> reprieve
scheduling.victims:Offer -> scheduling.preemption.search:Candidate
scheduling.victims:Room -> scheduling.preemption.search:SearchResult
scheduling.victims:Room(takes) -> targets
scheduling.preemption.search:SearchResult.takes -> targets
scheduling.victims:make_room -> scheduling.preemption.search:find_targets
scheduling.victims:make_room(claimant) -> preemptor
scheduling.warrants -> scheduling.preemption.policy
scheduling.warrants:Claimant -> scheduling.preemption.policy:Preemptor


# lifecycle
lifecycle.case -> lifecycle.context integrations.generic
lifecycle.case:Case -> lifecycle.context:ReconcileContext
lifecycle.case:Case(world) -> cluster
lifecycle.case:Case(rechecked) -> recounted
lifecycle.case:Pods -> lifecycle.context:PodCounts
lifecycle.case:Stop -> lifecycle.context:QueueStop
lifecycle.case:Surroundings -> lifecycle.context:ClusterView
lifecycle.context:ReconcileContext.world -> cluster
lifecycle.context:ReconcileContext.rechecked -> recounted
lifecycle.context:ReconcileContext.is_due -> check_timer
lifecycle.context:ReconcileContext.reserved -> has_quota
lifecycle.context:ReconcileContext.left -> unreclaimed
lifecycle.context:ReconcileContext.stating -> with_conditions
lifecycle.context:ReconcileContext.notice -> event
lifecycle.conditions:Fact -> lifecycle.conditions:ConditionUpdate
lifecycle.conditions:stating -> lifecycle.conditions:set_conditions
lifecycle.conditions:holding -> lifecycle.conditions:true_condition
lifecycle.conditions:since -> lifecycle.conditions:changed_at
lifecycle.conditions:moment -> lifecycle.conditions:seconds_of
lifecycle.decided -> lifecycle.admission
lifecycle.decided:with_decisions(case) -> context
lifecycle.endings -> _adapters.lifecycle lifecycle.removal
lifecycle.endings:tidy_finished -> lifecycle.removal:clean_up_finished
lifecycle.endings:tidy_deactivated -> lifecycle.removal:clean_up_deactivated
lifecycle.endings:finish(case) -> context
lifecycle.endings:job_ended(case) -> context
lifecycle.endings:job_gone(case) -> context
lifecycle.endings:tidy_finished(case) -> context
lifecycle.endings:tidy_deactivated(case) -> context
lifecycle.evictions -> lifecycle.eviction _adapters.lifecycle
lifecycle.evictions:HELD_MESSAGE -> lifecycle.eviction:ON_HOLD_MESSAGE
lifecycle.evictions:carry_out_deactivation -> lifecycle.eviction:deactivate
lifecycle.evictions:refuse_clash -> lifecycle.eviction:refuse_conflict
lifecycle.evictions:evict(case) -> context
lifecycle.evictions:carry_out_deactivation(case) -> context
lifecycle.evictions:obey_stops(case) -> context
lifecycle.evictions:follow_checks(case) -> context
lifecycle.evictions:refuse_clash(case) -> context
lifecycle.evictions:enforce_time_limit(case) -> context
lifecycle.evictions:enforce_readiness(case) -> context
lifecycle.evictions:in_backoff(case) -> context
lifecycle.evictions:requeue(case) -> context
lifecycle.grants -> lifecycle.admission
lifecycle.grants:BACK_IN_LINE_AT_ONCE -> lifecycle.admission:REQUEUED_AT_ONCE
lifecycle.grants:back_in_line -> lifecycle.admission:requeued
lifecycle.grants:reserved(case) -> context
lifecycle.grants:check_states(case) -> context
lifecycle.grants:regranted(case) -> context
lifecycle.grants:shrinking(case) -> context
lifecycle.grants:evicted(case) -> context
lifecycle.grants:released(case) -> context
lifecycle.grants:back_in_line(case) -> context
lifecycle.job_edits -> integrations.batch_job_webhook
lifecycle.job_rules -> integrations.batch_job_webhook integrations.generic integrations.suspending
lifecycle.job_rules:standing_faults -> integrations.batch_job:BatchJob.faults
lifecycle.job_rules:standing_faults(job) -> self
lifecycle.job_writes -> _adapters.lifecycle
lifecycle.job_writes:note_wish -> lifecycle.running:save_wanted_size
lifecycle.job_writes:note_wish(case) -> context
lifecycle.managed_job -> integrations.generic
lifecycle.managed_job:ManagedJob -> integrations.batch_job:BatchJob
api.configuration:Integrations.lacking -> _adapters.integrations:lacking
cli.live.options:job_name -> _adapters.integrations:job_name
state.advice:never_fits -> _adapters.integrations:never_fits
integrations.batch_job:BatchJob.held -> on_hold
integrations.batch_job:BatchJob.noted_wish -> wanted_parallelism
integrations.batch_job:BatchJob.dressed -> _adapters.lifecycle:dressed
lifecycle.mirror -> lifecycle.workload_sync
lifecycle.mirror:create(world) -> cluster
lifecycle.mirror:adopt(world) -> cluster
lifecycle.mirror:difference(case) -> context
lifecycle.mirror:update(case) -> context
lifecycle.placement -> _adapters.lifecycle integrations.pod_templates
lifecycle.placement:clash -> lifecycle.eviction:conflicting_update
lifecycle.placement:kept_placement -> integrations.batch_job_webhook:kept_pod_set_info
lifecycle.placement:clash(case) -> context
lifecycle.progress -> _adapters.lifecycle lifecycle.workload_sync lifecycle.admission
lifecycle.progress:report -> lifecycle.running:report_progress
lifecycle.progress:count_in_spec(case) -> context
lifecycle.progress:report(case) -> context
lifecycle.resizing:follow_wish -> lifecycle.running:shrink_to_wanted
lifecycle.resizing:settle -> lifecycle.running:settle_shrink
lifecycle.resizing:follow_wish(case) -> context
lifecycle.resizing:settle(case) -> context
lifecycle.steps -> _adapters.lifecycle
lifecycle.stopping -> lifecycle.context
lifecycle.stopping:RECHECK_AGAIN -> lifecycle.context:RECOUNT_INTERVAL
lifecycle.stopping:once_down_to(case) -> context
lifecycle.writes -> api.writes lifecycle.context
lifecycle.writes:Notice -> api.writes:Event
lifecycle.writes:Recheck -> api.writes:Recount
lifecycle.writes:Write(notices) -> events
api.writes:Write.notices -> events


# state
state.agenda -> state.reconciler
state.agenda:Agenda -> state.reconciler:Reconciler
state.agenda:Mishap -> state.reconciler:ReconcileError
state.reconciler:Reconciler.notices -> events
state.reconciler:Reconciler.rechecked -> recounted
state.cluster:ClusterState.case -> context
state.cluster:ClusterState.favour_preemptors -> restore_preemptors
state.cluster:ClusterState.tallies -> counters
state.cluster:ClusterState.troubles -> inactive
state.entries -> state.workload_info
state.entries:waiting_entry -> state.workload_info:pending_info
state.entries:holding_entry -> state.workload_info:reserving_info
state.entries:holding_entry(reachable) -> writable
state.entries:waiting_entry(case) -> context
state.entries:holding_entry(case) -> context
state.entries:priority_of(case) -> context
state.entries:is_abandoned(case) -> context
state.jobs:home_of -> state.jobs:workload_key_for
state.jobs:JobIndex.homeless_at -> job_without_workload
state.notices -> state.events
state.notices:Notices -> state.events:EventRecorder
state.notices:RETELL_AFTER -> state.events:REPEAT_AFTER
state.events:EventRecorder.add(notice) -> event
state.obstacles -> state.workload_info
state.obstacles:set_aside -> state.workload_info:why_inactive
state.obstacles:obstacle(troubles) -> inactive
state.obstacles:set_aside(case) -> context
state.obstacles:obstacle(case) -> context
state.pods -> state.jobs
state.pods:JOB_UID_LABEL -> api.names:CONTROLLER_UID_LABEL
state.queue_rules:Trouble -> state.queue_rules:InactiveReason
state.reasons -> status.pending
state.reasons:Reasons -> status.pending:PendingReasonWriter
state.reasons:Reasons(agenda) -> reconciler
state.record -> state.reconciler state.workload_info
state.record:Record -> state.store:WorkloadState
state.record:Record(busy) -> in_flight
state.store:WorkloadState.busy -> in_flight
state.record:Record(deciding) -> writing_decisions
state.store:WorkloadState.deciding -> writing_decisions
state.record:Record(rechecked) -> recounted
state.store:WorkloadState.rechecked -> recounted
state.record:Record(doubted) -> needs_reread
state.store:WorkloadState.doubted -> needs_reread
state.record:Record(told) -> last_event
state.store:WorkloadState.told -> last_event
state.report -> status.queues
state.requests -> state.pod_requests
state.shapes -> state.workload_info
state.shares -> state.counters
state.statuses -> status.queues
state.store:Store.learn -> put_answer
state.tallies -> state.counters
state.tallies:Tally -> state.counters:QueueTotals
state.tallies:Tallies -> state.counters:QueueCounters
state.upkeep -> status.queue_writer
state.upkeep:Upkeep -> status.queue_writer:QueueStatusWriter


# answers
answers.line -> _adapters.scheduling
answers.fit:Fit -> answers.fit:FitResult
answers.remedies:remedies(case) -> context
answers.simulation.engine:Simulation -> answers.simulation.engine:Simulator
answers.simulation.engine:Simulator.lives -> jobs
answers.simulation.intake -> answers.simulation.queueing
answers.simulation.intake:Intake -> answers.simulation.queueing:QueueResolver
answers.simulation.intake:Ticket -> answers.simulation.queueing:QueueResult
answers.simulation.queueing:QueueResolver.ticket -> resolve
answers.simulation.life -> answers.simulation.simulated_job
answers.simulation.life:Life -> answers.simulation.simulated_job:SimulatedJob
answers.simulation.life:Life(ticket) -> result
answers.simulation.simulated_job:SimulatedJob.give_way -> preempt
answers.simulation.meter -> answers.simulation.engine
answers.snapshot:Sight -> answers.snapshot:Visibility
answers.snapshot:Snapshot.sight -> visibility
answers.snapshot:Model.sight -> visibility
answers.snapshot:Model.books -> scheduler._cache
answers.snapshot:Model.case -> context
answers.snapshot:Model.case_of -> context_of
answers.standing -> answers.summary
answers.standing:Standing -> answers.summary:JobSummary
answers.standing:standing_of -> answers.summary:summary_of
answers.standing:pods_held -> answers.summary:pods_held
answers.standing:pods_held(case) -> context
answers.status:Branch -> answers.status:QueueSummary
answers.status:Gauge -> answers.status:QuotaSummary


# kube
kube.parsing:Event -> kube.parsing:WatchEvent


# webhooks


# runtime
runtime.configuration -> manifests.configuration
runtime.chores -> runtime.background
runtime.chores:Chores -> runtime.background:BackgroundWrites
runtime.chores:Chores(agenda) -> reconciler
runtime.chores:Chores(requests) -> executor
runtime.background:BackgroundWrites.pace -> throttle
runtime.pace -> runtime.background
runtime.pace:Pace -> runtime.background:Throttle
runtime.inbox:Inbox -> runtime.event_queue:EventQueue
runtime.inbox:Feed -> runtime.event_queue:WatchHandler
runtime.inbox:Feed(agenda) -> reconciler
runtime.inbox:Feed(inbox) -> queue
runtime.event_queue:EventQueue.news -> updates
runtime.event_queue:EventQueue.post -> put
runtime.event_queue:EventQueue.post(news) -> update
runtime.event_queue:EventQueue.ring -> wake
runtime.requests -> runtime.executor
runtime.requests:Requests -> runtime.executor:Executor
runtime.requests:Requests(agenda) -> reconciler
runtime.executor:Executor.publish(notice) -> event
runtime.executor:Executor.publish(event) -> body
runtime.observations -> runtime.executor
runtime.health -> runtime.serving
runtime.health:Scrapes -> runtime.serving:MetricsEndpoint
runtime.listening -> runtime.serving
runtime.program -> runtime.replica
runtime.trust -> runtime.cert_rotation
runtime.uninstall:Step -> runtime.uninstall:Cleanup
runtime.uninstall:Cleanup.take -> carry_out


# sandbox
sandbox.examples -> sandbox.demo
sandbox.demo:Line -> sandbox.demo:EventLine
sandbox.demo:Row -> sandbox.demo:JobRow
sandbox.demo:Scene -> sandbox.demo:DemoState
sandbox.demo:Scene(story) -> events
sandbox.demo:TOLD -> sandbox.demo:REASONS_SHOWN
sandbox.demo:DemoState.story -> events
sandbox.demo_view:picture(scene) -> demo
sandbox.errors -> sandbox.processes
sandbox.hardware -> sandbox.node
sandbox.launch -> sandbox.controller
sandbox.mirror:Mirror -> sandbox.informers:Informers
sandbox.mirror:Table -> sandbox.informers:ObjectsByKey
sandbox.mirror:mirror -> sandbox.informers:informers


# cli/live


# cli
cli.live.holding -> cli.hold
cli.live.page:Page.table -> _adapters.cli:table
cli.conversion.kueue -> manifests.conversion
cli.conversion.volcano -> manifests.volcano
cli.conversion.volcano_queue -> manifests.volcano_queue
cli.conversion.volcano_tree -> manifests.volcano_queue manifests.volcano
cli.cross_checks -> manifests.checking
cli.errors -> errors cli.main
cli.manifests -> manifests
cli.manifests.documents -> manifests.documents
cli.manifests.field_names -> manifests.field_names
cli.manifests.files -> manifests.files
cli.manifests.objects -> manifests.objects
cli.manifests.parsing -> manifests.yaml_io
cli.manifests.printing -> cli.output manifests.documents
cli.manifests.writing -> manifests.yaml_io
cli.simulation.inputs:configuration -> manifests.configuration:read_configuration
cli.simulation.inputs:other_queues -> manifests.simulation:read_queues
cli.simulation.inputs:read -> manifests.simulation:read_simulation


"""


class OldNames:
    """An import hook that serves a table of old names for one top-level package."""

    def __init__(self, package: str, table: str) -> None:
        self.package = package
        self.rows: dict[str, dict[str, str]] = {}  # module -> what follows its colon -> the right side
        for line in table.splitlines():
            if line and not line.startswith("#"):
                old, new = line.split(" -> ")
                module, _, name = old.strip().partition(":")
                self.rows.setdefault(f"{package}.{module}", {})[name] = new.strip()
        for module in list(self.rows):  # an old module can be imported only if its package can
            while (module := module.rpartition(".")[0]) != package:
                self.rows.setdefault(module, {})

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self.rows:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.loader:  # a folder with only a stale __pycache__ has no loader
            loader: Any = _Loader(self, spec.loader)
            spec.loader = loader
            return spec
        loader = _Loader(self, None)
        return ModuleSpec(name, loader, is_package=True)

    def resolve(self, new: str) -> Any:
        """The module or object that a right side names."""
        module, _, name = new.partition(":")
        found = importlib.import_module(f"{self.package}.{module}")
        return attrgetter(name)(found) if name else found

    def locate(self, module: str, name: str) -> tuple[Any, str]:
        """Where an old name of a module is today: its owner, and its name there."""
        rows = self.rows[module]
        if name in rows:
            home, _, new = rows[name].partition(":")
            path, _, last = new.rpartition(".")
            return self.resolve(f"{home}:{path}"), last
        if not name.startswith("__") and f"{module}.{name}" not in self.rows:
            for home in map(self.resolve, rows.get("", "").split()):
                if name in vars(home):
                    return home, name
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    def serve(self, module: str, name: str) -> Any:
        """The object behind an old name of a module."""
        return self.with_old_parameters(module, name, getattr(*self.locate(module, name)))

    def with_old_parameters(self, module: str, name: str, thing: Any) -> Any:
        """`thing`, taking the parameters that the table lists under `module:name`."""
        start = f"{name}("
        renamed = {old[len(start) : -1]: new for old, new in self.rows[module].items() if old.startswith(start)}
        return _accepting(renamed, thing) if renamed else thing

    def extend(self, module: ModuleType) -> None:
        """Add the old names to a module that has just been imported, and to its classes."""
        here, rows = module.__name__, self.rows[module.__name__]
        for name in {old.partition("(")[0] for old in rows if "(" in old} - rows.keys():
            first, _, member = name.partition(".")
            if first in vars(module):
                owner = vars(module)[first] if member else module
                thing = inspect.getattr_static(owner, member or first)
                setattr(owner, member or first, self.with_old_parameters(here, name, thing))
        for old in (old for old in rows if "(" not in old):
            first, _, member = old.partition(".")
            if member:
                setattr(vars(module)[first], member, _OldMember(self, here, old))
            else:
                vars(module)["__getattr__"] = functools.partial(self.serve, here)


class _Loader:
    """Loads a module as usual and adds its old names, or makes a stand-in for a module that is gone."""

    def __init__(self, names: OldNames, usual: Any) -> None:
        self._names, self._usual = names, usual

    def __getattr__(self, name: str) -> Any:
        return getattr(self._usual, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return None if self._usual else _OldModule(spec.name, self._names)

    def exec_module(self, module: ModuleType) -> None:
        if self._usual:
            self._usual.exec_module(module)
            self._names.extend(module)


class _OldModule(ModuleType):
    """Stands in for a module that is gone. Reads and assignments go to wherever each name is today."""

    def __init__(self, name: str, names: OldNames) -> None:
        super().__init__(name)
        self.__names__ = names
        self.__replaced__: dict[str, object] = {}

    def __getattr__(self, name: str) -> Any:
        if name != "__all__":
            return self.__names__.serve(self.__name__, name)
        rows = self.__names__.rows[self.__name__]
        moved = [each for home in rows.get("", "").split() for each in vars(self.__names__.resolve(home))]
        return [each for each in (*rows, *moved) if each.isidentifier() and not each.startswith("_")]

    def __setattr__(self, name: str, value: object) -> None:
        if not isinstance(value, ModuleType) and name not in vars(self) and name[:2] != "__" and hasattr(self, name):
            self.__replaced__.setdefault(name, getattr(*self.__names__.locate(self.__name__, name)))
            setattr(*self.__names__.locate(self.__name__, name), value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        """Undo an assignment, which is what pytest and mock mean by it."""
        if name in self.__replaced__:
            setattr(*self.__names__.locate(self.__name__, name), self.__replaced__.pop(name))
        else:
            super().__delattr__(name)


class _OldMember:
    """Forwards an old member of a class. A `__getattr__` on the class would slow down all its other members."""

    def __init__(self, names: OldNames, module: str, old: str) -> None:
        self._names, self._module, self._old = names, module, old
        self._new = names.rows[module][old]

    def __get__(self, instance: object, owner: type) -> Any:
        if ":" in self._new:
            found = self._names.resolve(self._new).__get__(instance, owner)
        elif instance is not None:
            found = attrgetter(self._new)(instance)
        else:
            found = getattr(owner, self._new, self)  # only instances have their attributes
        return self._names.with_old_parameters(self._module, self._old, found)

    def __set__(self, instance: object, value: object) -> None:
        if ":" in self._new:
            self._names.resolve(self._new).__set__(instance, value)
        else:
            *path, last = self._new.split(".")
            setattr(functools.reduce(getattr, path, instance), last, value)


def _accepting(renamed: dict[str, str], thing: Any) -> Any:
    """A callable that also takes the old keywords. A class is changed in place, so that `isinstance` still holds."""
    if isinstance(thing, staticmethod | classmethod):
        return type(thing)(_accepting(renamed, thing.__func__))
    if isinstance(thing, type):
        constructor = "__new__" if issubclass(thing, tuple) else "__init__"
        if getattr(getattr(thing, constructor), "renamed", None) != renamed:
            setattr(thing, constructor, _accepting(renamed, inspect.getattr_static(thing, constructor)))
        return thing
    function: Callable[..., Any] = thing

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if keywords:
            keywords |= {new: keywords.pop(old) for old, new in renamed.items() if old in keywords}
        return function(*args, **keywords)

    old_names, signature = {new: old for old, new in renamed.items()}, inspect.signature(function)
    parameters = [each.replace(name=old_names.get(each.name, each.name)) for each in signature.parameters.values()]
    vars(call).update(renamed=renamed, __signature__=signature.replace(parameters=parameters))
    return call


def install() -> None:
    """Start serving the table."""
    sys.meta_path.insert(0, OldNames("tidegate", TABLE))
