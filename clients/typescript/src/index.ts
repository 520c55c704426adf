export type { Assignment } from "./assigning.js";
export { Client, type ClientOptions } from "./client.js";
export type { Drop } from "./drops.js";
