import java.io.FileOutputStream;
import java.io.PrintStream;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.lifecycle.LifecycleExecutor;
import org.apache.maven.plugin.AbstractMojo;
import org.apache.maven.plugin.BuildPluginManager;
import org.apache.maven.plugin.MojoExecutionException;

/** Lists a project's jars. With -Dgoals, it gets the plug-ins for those instead, and runs none. */
public class Helper extends AbstractMojo {
    private MavenSession session;
    private LifecycleExecutor lifecycle;
    private BuildPluginManager plugins;

    public void execute() throws MojoExecutionException {
        String goals = session.getUserProperties().getProperty("goals");
        try (var jars = new PrintStream(new FileOutputStream("/tmp/jars", true))) {
            if (goals == null) {
                session.getCurrentProject().getArtifacts().forEach(each -> jars.println(each.getFile()));
                return;
            }
            for (var step : lifecycle.calculateExecutionPlan(session, goals.split(" +")).getMojoExecutions()) {
                plugins.getPluginRealm(session, step.getMojoDescriptor().getPluginDescriptor());
            }
            lifecycle.calculateExecutionPlan(session, "deploy"); // Some plug-ins look at the whole plan.
        } catch (Exception error) {
            throw new MojoExecutionException(error.toString(), error);
        }
    }
}
