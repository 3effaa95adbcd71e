package io.topoplan.audit.internal.facts;

/** An environment variable of the job, with a quote that shows where it was seen. */
public record Setting(String name, String value, String quote) {}
