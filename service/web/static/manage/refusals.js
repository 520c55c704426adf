// The service's refusals of a choice of arms, in the dialogs' words and not the API's.

const ACTIONS = {
  path: "path",
  spanning_tree: "spanning tree",
  matching: "matching",
  explicit: "listed action",
};

function reasonFor({ code, message }, { serve, definition }) {
  if (code === "no_action_left") return "That would leave nothing to show. Add a replacement first.";
  if (code === "arm_in_use") {
    return serve
      ? "It is switched off, to a choice that this would break. Switch it back on first."
      : "This would break the decision. First switch the experiment off, to another choice.";
  }
  if (!message.includes("is not an action of the structure")) return null;
  const whole = `the arms of one whole ${ACTIONS[definition.structure.kind] ?? "choice"}, and no others`;
  return message.startsWith("baseline") ? `For the baseline, tick ${whole}.` : `Tick ${whole}.`;
}

/** For a request's `catch`. */
export const inDialogWords = (view) => (error) => {
  error.message = reasonFor(error, view) ?? error.message;
  throw error;
};
