// Prompts and migrations are files of their own, which the bundler inlines as text.
declare module "*.md" {
  const text: string;
  export default text;
}
declare module "*.sql" {
  const text: string;
  export default text;
}
