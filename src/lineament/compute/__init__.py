"""The kernel decorator and its cache, vector instructions, and threads."""
