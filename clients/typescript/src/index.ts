export type { Attributes } from "./attributes.js";
export { Client, type ClientOptions } from "./client.js";
export type { Drop } from "./drops.js";
export type { Assignment } from "./questions.js";
