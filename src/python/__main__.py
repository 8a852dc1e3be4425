"""What ksweep has Python do: `gather SOURCE MANIFEST` as a build step, or `worker LIBRARY`."""

import sys

if __name__ == "__main__":
    if sys.argv[1] == "gather":
        from ksweep._gather import gather

        sys.exit(gather(sys.argv[2], sys.argv[3]))

    from ksweep._worker import serve

    sys.exit(serve(sys.argv[2]))
