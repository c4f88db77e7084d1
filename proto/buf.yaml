version: v2
modules:
  - path: .
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # The services are named for what they are: HostSelector, Ipam, DataRenderer.
    - SERVICE_SUFFIX
breaking:
  use:
    - FILE
