/** The JSON that the client sends and reads, by its names in the OpenAPI document. */

export interface Assignment {
  status: string;
  assignment_id: string | null;
  action: string[];
  payloads: Record<string, unknown>;
}

export type Attributes = Record<string, string | number | boolean>;

export interface Visitor {
  unit: string;
  attributes?: Attributes;
}

export interface PageRequest extends Visitor {
  experiments: string[];
}

export interface AssignmentRequest {
  units: Visitor[];
  exclude: string[];
}

/** What goes in the request's path. */
export interface Withdrawal {
  experiment_id: string;
  assignment_id: string;
}

export interface Values {
  /** For each arm. Null says that the arm was not shown. */
  rewards?: Record<string, number | boolean | null>;
  /** With `feedback: total`, for the whole action. Null withdraws it. */
  reward?: number | boolean | null;
  /** For the experiment's other metrics and its guardrails, by name. */
  metrics?: Record<string, number | boolean>;
}

export interface Feedback extends Values {
  experiment_id: string;
  assignment_id: string;
}

export interface Event {
  unit: string | number;
  metric: string;
  value: number | boolean;
  event_id: string | number;
  at?: string;
  age_seconds?: number;
  arm?: string;
}

export interface Receipt {
  ignored: number;
}

export interface ProblemDetails {
  status: number;
  code: string;
  detail: string;
}

export interface EventResult {
  ignored: Record<string, string>;
  refused: Record<string, ProblemDetails>;
}
