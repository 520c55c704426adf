// Every command on an experiment: its label, when it applies, and what runs it.

import { droppedArms, isHeld, isOpen } from "../results/standing.js";
import { addArms, retireArms } from "./arms.js";
import { showCode } from "./code.js";
import { duplicate, preview, showDefinition } from "./definition.js";
import { exportFile, importFile } from "./files.js";
import { accept, endHoldout, mend, overruleDrop, pause, remove, resume, skipConfirming, stop } from "./lifecycle.js";
import { addMetric, setBaseline, setBudget, setTolerance, setTraffic, switchOff, switchOn } from "./settings.js";

const canGoOn = (view) => isOpen(view) || view.ended_by === "budget";
const isUndecided = ({ decision }) => !decision;
const canAccept = (view) => isUndecided(view) && view.ended_by !== "hand";
// A budget can end a test while it is confirming, and its conclusion is then only `inconclusive`.
const awaitsGuardrails = ({ conclusion, ended_by, evidence, guardrails }) =>
  conclusion.kind === "confirming" ||
  (ended_by === "budget" && evidence.progress === 1 && guardrails.some(({ verdict }) => verdict === "unknown"));
const hasHoldoutLeft = (view) => view.decision && view.holdout?.active;

export const COMMANDS = {
  pause: { label: "Pause", run: pause, applies: ({ status }) => status === "running" },
  resume: { label: "Resume", run: resume, applies: ({ status }) => status === "paused" },
  switchOff: { label: "Switch off…", run: switchOff, applies: ({ serve }) => !serve },
  switchOn: { label: "Switch on…", run: switchOn, applies: ({ serve }) => serve },
  budget: { label: "Change budget…", run: setBudget, applies: canGoOn },
  traffic: {
    label: "Change traffic…",
    run: setTraffic,
    applies: (view) => view.definition.baseline && (canGoOn(view) || hasHoldoutLeft(view)),
  },
  tolerance: { label: "Change tolerance…", run: setTolerance, applies: isUndecided },
  baseline: {
    label: "Set a baseline…",
    run: setBaseline,
    applies: (view) => isUndecided(view) && !view.definition.baseline,
  },
  addMetric: { label: "Add a metric…", run: addMetric, applies: canGoOn },
  mend: { label: "Open the mended copy", run: mend, applies: ({ conclusion }) => conclusion.mended_definition },
  addArms: { label: "Add arms…", run: addArms, applies: canGoOn },
  retireArms: { label: "Retire arms…", run: retireArms },
  code: { label: "Show the code", run: showCode },
  preview: { label: "Preview a variant…", run: preview },
  definition: { label: "Show the definition", run: showDefinition, forReaders: true },
  duplicate: { label: "Duplicate", run: duplicate, applies: isOpen },
  runAgain: { label: "Run it again", run: duplicate, applies: (view) => !isOpen(view) },
  import: { label: "Import rewards…", run: importFile, applies: canGoOn },
  exportRewards: { label: "Export rewards", run: exportFile("observations"), forReaders: true },
  exportAssignments: { label: "Export assignments", run: exportFile("assignments"), forReaders: true },
  accept: { label: "Decide in spite of the hold…", run: accept, applies: isHeld, isFinal: true },
  skipConfirming: {
    label: "Decide without confirming…",
    run: skipConfirming,
    applies: awaitsGuardrails,
    isFinal: true,
  },
  overruleDrop: {
    label: "Bring dropped arms back…",
    run: overruleDrop,
    applies: (view) => canAccept(view) && droppedArms(view).length > 0,
    isFinal: true,
  },
  stop: { label: "Stop…", run: stop, applies: (view) => canGoOn(view) || view.ended_by === "hold", isFinal: true },
  endHoldout: { label: "End the holdout…", run: endHoldout, applies: hasHoldoutLeft, isFinal: true },
  delete: { label: "Delete…", run: remove, isFinal: true },
};
