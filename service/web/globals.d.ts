/** Defined by swagger-ui-bundle.js, which the reference page loads first. */
declare const SwaggerUIBundle: (options: object) => { preauthorizeApiKey(scheme: string, key: string): void };

/** Browsers that give a reviver each number's source text have this too. TypeScript knows neither. */
interface JSON {
  parse(text: string, reviver?: (key: string, value: any, context?: { source?: string }) => any): any;
  rawJSON(text: string): object;
}
