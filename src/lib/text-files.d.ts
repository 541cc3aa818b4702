// Prompts, migrations and the sandbox's supervisor are files of their own, which the bundler inlines as text.
declare module "*.md" {
  const text: string;
  export default text;
}
declare module "*.sql" {
  const text: string;
  export default text;
}
declare module "*.pl" {
  const text: string;
  export default text;
}
